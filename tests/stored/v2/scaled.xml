<rig version="2">
  <joint name="bulge" parent="fore" translate="2cm 5cm 0"/>
  <source-rotate id="bulge.turn" joint="fore"/>
  <rbf id="bulge.poses" blend="pose-weights">
    <in name="pose" value="bulge.turn.quat"/>
    <out name="offset" type="vec3"/>
    <key pose="0 0 0 1" offset="0 0 0"/>
    <key pose="euler(60deg, 0, 0)" offset="1cm 0 3cm"/>
  </rbf>
  <target-translate joint="bulge" offset="bulge.poses.offset"/>
  <joint name="tassel" parent="fore" translate="8 10 0" lengths="local"/>
  <dynamics>
    <chain root="tassel" end="15cm 0 0" radius="1cm" sag="1"/>
    <sphere joint="fore" offset="14cm 2cm 3cm" radius="5cm"/>
  </dynamics>
  <source-rotate id="driver1" joint="fore"/>
  <joint name="helper1" parent="upper" translate="0cm 30cm 0cm"/>
  <rbf id="helper1" kernel="cubic" polynomial="linear">
    <in name="driver1" value="driver1.expmap"/>
    <out name="offset" type="vec3"/>
    <out name="expmap" type="vec3"/>
    <out name="log" type="vec3"/>
    <key driver1="0deg 0deg 0deg" offset="0cm 0cm 0cm" expmap="0deg 0deg 0deg" log="0 0 0"/>
    <key driver1="93.447124deg 0deg 0deg" offset="-0.128858cm -1.47296cm 1.41566cm" expmap="47.597324deg -1.134945deg 0.146539deg" log="0.007073 0.303689 0.643623"/>
    <key driver1="0deg -28.64789deg 0deg" offset="0.092355cm 0.022888cm 0.100075cm" expmap="1.488693deg -4.886334deg 0.445246deg" log="0.009733 0.011949 0.031417"/>
    <key driver1="0deg 0deg 28.64789deg" offset="0.004672cm 0.019503cm 0.008291cm" expmap="1.811286deg -0.601302deg 5.586998deg" log="0.017686 0.014627 0.003851"/>
    <key driver1="133.495897deg -5.15662deg 3.248349deg" offset="-0.164751cm -3.2058cm 1.72731cm" expmap="65.750703deg -3.442471deg 1.784603deg" log="0.006258 0.409225 0.970622"/>
    <key driver1="121.000326deg -14.475954deg -15.147336deg" offset="-0.883314cm -2.3734cm 1.52514cm" expmap="60.067698deg -9.270769deg -4.940704deg" log="0.005217 0.375983 0.868087"/>
    <key driver1="108.219587deg 15.437056deg -11.150427deg" offset="0.140588cm -1.60577cm 1.82569cm" expmap="52.241365deg 7.359033deg -3.349367deg" log="0.009218 0.39523 0.75371"/>
    <key driver1="20.608969deg -7.11015deg 8.29014deg" offset="0.02825cm -0.014914cm 0.003887cm" expmap="10.893482deg -2.468939deg 2.92127deg" log="0.003397 0.025557 0.027517"/>
    <key driver1="48.075642deg -11.689522deg -11.138439deg" offset="-0.242534cm -0.210322cm 0.259784cm" expmap="25.827772deg -6.88765deg -4.09191deg" log="0.004776 0.120956 0.19057"/>
    <key driver1="52.131754deg 11.457308deg 11.663274deg" offset="0.030802cm -0.32937cm 0.537596cm" expmap="28.04695deg 4.212427deg 4.454491deg" log="0.015103 0.135625 0.252464"/>
    <key driver1="65.749477deg -17.216375deg -0.591295deg" offset="-0.328374cm -0.650659cm 0.61566cm" expmap="35.548031deg -9.826405deg -0.241037deg" log="0.006073 0.172845 0.362246"/>
    <key driver1="50.043802deg -7.100409deg 12.620776deg" offset="-0.027527cm -0.360153cm 0.408615cm" expmap="27.872655deg -3.594296deg 4.889537deg" log="0.00558 0.117869 0.218412"/>
    <key driver1="13.215883deg 8.184792deg -7.61884deg" offset="-0.068803cm 0.001423cm -0.007826cm" expmap="7.359761deg 2.314916deg -2.476102deg" log="0.003658 0.016308 0.015445"/>
    <key driver1="73.550626deg 7.626215deg -15.524178deg" offset="-0.224202cm -0.343937cm 0.725986cm" expmap="36.556648deg 2.459739deg -5.895081deg" log="0.006123 0.24833 0.373962"/>
    <key driver1="39.466332deg 12.372056deg -1.162755deg" offset="-0.068249cm -0.0551cm 0.182058cm" expmap="20.722911deg 4.604502deg -0.485471deg" log="0.009265 0.093973 0.125172"/>
  </rbf>
  <target-translate joint="helper1" offset="helper1.offset"/>
  <target-expmap joint="helper1" expmap="helper1.expmap"/>
  <target-scale joint="helper1" log="helper1.log"/>
  <joint name="helper2" parent="fore" translate="0cm 0cm 0cm"/>
  <rbf id="helper2" kernel="cubic" polynomial="linear">
    <in name="driver1" value="driver1.expmap"/>
    <out name="offset" type="vec3"/>
    <out name="expmap" type="vec3"/>
    <out name="log" type="vec3"/>
    <key driver1="0deg 0deg 0deg" offset="0cm 0cm 0cm" expmap="0deg 0deg 0deg" log="0 0 0"/>
    <key driver1="93.447124deg 0deg 0deg" offset="0.109cm 1.09751cm 1.54903cm" expmap="-45.337686deg 2.057907deg -1.012612deg" log="-0.015275 0.157217 -0.763382"/>
    <key driver1="0deg -28.64789deg 0deg" offset="-0.03967cm -0.055182cm 0.161174cm" expmap="-0.737041deg 3.246583deg -1.659132deg" log="0.044951 -0.003148 -0.038088"/>
    <key driver1="0deg 0deg 28.64789deg" offset="-0.144608cm 0.083168cm 0.139488cm" expmap="-0.177918deg 4.398134deg -5.425023deg" log="0.025188 0.005143 0.042306"/>
    <key driver1="133.495897deg -5.15662deg 3.248349deg" offset="0.111463cm 3.63641cm 2.51229cm" expmap="-59.18813deg 9.982371deg -6.522509deg" log="0.025705 0.184301 -3.021002"/>
    <key driver1="121.000326deg -14.475954deg -15.147336deg" offset="1.25656cm 2.92044cm 2.07851cm" expmap="-55.460727deg 4.939037deg 4.254571deg" log="-0.008695 0.195269 -1.805017"/>
    <key driver1="114.656173deg 16.941094deg -11.514744deg" offset="0.091882cm 2.34438cm 2.78266cm" expmap="-50.846996deg -7.703597deg 6.125959deg" log="-0.011853 0.148329 -1.757931"/>
    <key driver1="112.765604deg -2.332699deg -5.716697deg" offset="0.427382cm 2.08528cm 2.16234cm" expmap="-51.835767deg 1.313124deg 1.430196deg" log="-0.011982 0.184915 -1.370423"/>
    <key driver1="93.913298deg 12.356166deg 16.11821deg" offset="-0.810014cm 0.949838cm 1.3227cm" expmap="-45.452625deg 2.509445deg -8.989929deg" log="0.043871 0.158367 -0.887919"/>
    <key driver1="65.72883deg -13.028882deg 9.460559deg" offset="-0.038521cm 0.536451cm 0.760309cm" expmap="-34.386291deg 7.429477deg -4.858037deg" log="0.016392 0.11179 -0.272439"/>
    <key driver1="73.550626deg 7.626215deg -15.524178deg" offset="0.534147cm 0.625773cm 1.54677cm" expmap="-36.384147deg -3.973304deg 7.012563deg" log="-0.018002 0.107064 -0.325255"/>
    <key driver1="48.075642deg -11.689522deg -11.138439deg" offset="0.424488cm 0.14282cm 0.620127cm" expmap="-26.285907deg 4.173776deg 4.129751deg" log="0.00274 0.06447 -0.124285"/>
    <key driver1="65.688436deg -8.804607deg -14.673893deg" offset="0.658531cm 0.485886cm 0.997591cm" expmap="-34.206934deg 3.76039deg 4.867123deg" log="-0.005437 0.101595 -0.266161"/>
    <key driver1="20.608969deg -7.11015deg 8.29014deg" offset="-0.093073cm 0.027655cm 0.260959cm" expmap="-10.837276deg 3.117864deg -3.112549deg" log="0.01348 0.01788 -0.04259"/>
    <key driver1="47.121748deg -5.056637deg 9.388134deg" offset="-0.116333cm 0.200386cm 0.542414cm" expmap="-25.192903deg 3.654996deg -4.402786deg" log="0.004949 0.064286 -0.130997"/>
    <key driver1="52.131754deg 11.457308deg 11.663274deg" offset="-0.277595cm 0.047963cm 0.602947cm" expmap="-28.065393deg -1.73992deg -4.581415deg" log="0.003449 0.067045 -0.164232"/>
  </rbf>
  <target-translate joint="helper2" offset="helper2.offset"/>
  <target-expmap joint="helper2" expmap="helper2.expmap"/>
  <target-scale joint="helper2" log="helper2.log"/>
</rig>
