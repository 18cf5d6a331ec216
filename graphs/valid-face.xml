<!-- A whole face, with a model's own morph names: an avatar of the VALID library, such as White_M_1_Casual.glb. -->
<rig version="2">
  <include src="kinerig:graphs/lib/face.xml"/>
  <input name="voice" type="asset"/>
  <input name="listener" type="position" default="0.8 1.7 2"/>
  <input name="cutscene" type="float"/>

  <stage name="face">
    <lip-sync id="mouth" asset="voice">
      <shape viseme="PP" morph="h_expressions.MPB_Up_h"/>
      <shape viseme="PP" morph="h_expressions.MPB_Down_h"/>
      <shape viseme="PP" morph="h_teeth.t_MPB_h"/>
      <shape viseme="FF" morph="h_expressions.FV_h"/>
      <shape viseme="FF" morph="h_teeth.t_FV_h"/>
      <shape viseme="TH" morph="h_expressions.TD_I_h" value="0.7"/>
      <shape viseme="TH" morph="h_teeth.t_TD_I_h" value="0.7"/>
      <shape viseme="TH" morph="h_teeth.OutMiddle_tg_h" value="0.5"/>
      <shape viseme="DD" morph="h_expressions.TD_I_h" value="0.8"/>
      <shape viseme="DD" morph="h_teeth.t_TD_I_h" value="0.8"/>
      <shape viseme="kk" morph="h_expressions.KG_h" value="0.8"/>
      <shape viseme="kk" morph="h_teeth.t_KG_h" value="0.8"/>
      <shape viseme="CH" morph="h_expressions.SH_CH_h"/>
      <shape viseme="CH" morph="h_teeth.t_SH_CH_h"/>
      <shape viseme="SS" morph="h_expressions.S_h"/>
      <shape viseme="SS" morph="h_teeth.t_S_h"/>
      <shape viseme="nn" morph="h_expressions.TD_I_h" value="0.7"/>
      <shape viseme="nn" morph="h_teeth.t_TD_I_h" value="0.7"/>
      <shape viseme="RR" morph="h_expressions.UH_OO_h" value="0.6"/>
      <shape viseme="RR" morph="h_teeth.t_UH_OO_h" value="0.6"/>
      <shape viseme="aa" morph="h_expressions.AE_AA_h" value="0.7"/>
      <shape viseme="aa" morph="h_teeth.t_AE_AA_h" value="0.7"/>
      <shape viseme="E" morph="h_expressions.Ax_E_h"/>
      <shape viseme="E" morph="h_teeth.t_Ax_E_h"/>
      <shape viseme="ih" morph="h_expressions.TD_I_h"/>
      <shape viseme="ih" morph="h_teeth.t_TD_I_h"/>
      <shape viseme="oh" morph="h_expressions.AO_a_h" value="0.5"/>
      <shape viseme="oh" morph="h_teeth.t_AO_a_h" value="0.5"/>
      <shape viseme="oh" morph="h_expressions.UH_OO_h" value="0.6"/>
      <shape viseme="oh" morph="h_teeth.t_UH_OO_h" value="0.6"/>
      <shape viseme="ou" morph="h_expressions.UW_U_h"/>
      <shape viseme="ou" morph="h_teeth.t_UW_U_h"/>
      <shape viseme="aa" emotion="anger" morph="h_expressions.AE_AA_h" value="0.7"/>
      <shape viseme="aa" emotion="anger" morph="h_teeth.t_AE_AA_h" value="0.7"/>
      <shape viseme="aa" emotion="anger" morph="h_expressions.Shout_h" value="0.2"/>
      <shape viseme="aa" emotion="anger" morph="h_teeth.t_Shout_h" value="0.2"/>
      <shape viseme="aa" emotion="sorrow" morph="h_expressions.AE_AA_h" value="0.45"/>
      <shape viseme="aa" emotion="sorrow" morph="h_teeth.t_AE_AA_h" value="0.45"/>
    </lip-sync>

    <use template="face-motion" id="motion" head="Head" chest="Spine2" loudness="mouth.loudness" target="listener">
      <eye joint="LeftEye"/>
      <eye joint="RightEye"/>
    </use>
    <face-layer mode="add">
      <shape morph="h_expressions.ReyeClose_h" value="motion.lids + max(-motion.gaze.y, 0) * 0.35"/>
      <shape morph="h_expressions.LeyeClose_h" value="motion.lids + max(-motion.gaze.y, 0) * 0.35"/>
      <shape morph="h_expressions.ReyeOpen_h" value="max(motion.gaze.y, 0) * 0.7"/>
      <shape morph="h_expressions.LeyeOpen_h" value="max(motion.gaze.y, 0) * 0.7"/>
      <shape morph="h_expressions.RbrowUp_h" value="motion.stress.brows * 0.8"/>
      <shape morph="h_expressions.LbrowUp_h" value="motion.stress.brows * 0.8"/>
    </face-layer>

    <emotion id="mood" joy="mouth.joy" anger="mouth.anger" sorrow="mouth.sorrow" excitement="mouth.excitement * 0.5">
      <expression name="joy">
        <shape morph="h_expressions.RsmileClose_h" value="0.7"/>
        <shape morph="h_expressions.LsmileClose_h" value="0.7"/>
        <shape morph="h_expressions.Rsquint_h" value="0.4"/>
        <shape morph="h_expressions.Lsquint_h" value="0.4"/>
      </expression>
      <expression name="anger">
        <shape morph="h_expressions.RbrowDown_h"/>
        <shape morph="h_expressions.LbrowDown_h"/>
        <shape morph="h_expressions.Rdisgust_h" value="0.35"/>
        <shape morph="h_expressions.Ldisgust_h" value="0.35"/>
      </expression>
      <expression name="sorrow">
        <shape morph="h_expressions.Rsad_h" value="0.9"/>
        <shape morph="h_expressions.Lsad_h" value="0.9"/>
        <shape morph="h_expressions.RmouthSad_h" value="0.6"/>
        <shape morph="h_expressions.LmouthSad_h" value="0.6"/>
        <shape morph="h_expressions.ReyeClose_h" value="0.15"/>
        <shape morph="h_expressions.LeyeClose_h" value="0.15"/>
      </expression>
      <expression name="excitement">
        <shape morph="h_expressions.ReyeOpen_h" value="0.6"/>
        <shape morph="h_expressions.LeyeOpen_h" value="0.6"/>
        <shape morph="h_expressions.RbrowUp_h" value="0.5"/>
        <shape morph="h_expressions.LbrowUp_h" value="0.5"/>
      </expression>
    </emotion>

    <!-- In a cutscene the clip's own brows show. The mouth still speaks. -->
    <face-layer matching="*browUp_h" weight="cutscene" layer="4"/>

    <morph-limit>
      <shape morph="h_expressions.ReyeClose_h" priority="1"/>
      <shape morph="h_expressions.Rsquint_h" cost="0.5"/>
      <shape morph="h_expressions.ReyeOpen_h"/>
    </morph-limit>
    <morph-limit>
      <shape morph="h_expressions.RbrowDown_h" priority="1"/>
      <shape morph="h_expressions.RbrowUp_h"/>
    </morph-limit>
    <morph-limit>
      <shape morph="h_expressions.LeyeClose_h" priority="1"/>
      <shape morph="h_expressions.Lsquint_h" cost="0.5"/>
      <shape morph="h_expressions.LeyeOpen_h"/>
    </morph-limit>
    <morph-limit>
      <shape morph="h_expressions.LbrowDown_h" priority="1"/>
      <shape morph="h_expressions.LbrowUp_h"/>
    </morph-limit>
    <morph-limit limit="1.5">
      <shape morph="h_expressions.UW_U_h" priority="1"/>
      <shape morph="h_expressions.MPB_Up_h" priority="1" cost="0.5"/>
      <shape morph="h_expressions.RsmileClose_h"/>
      <shape morph="h_expressions.LsmileClose_h"/>
    </morph-limit>
  </stage>
</rig>
