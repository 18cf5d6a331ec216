// An engine in centimetres with Z up runs a hero and a crowd, and edits their rig on the way.

#include <kinerig.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

static void check(KinerigStatus status) {
    if (status != KINERIG_STATUS_OK) {
        std::fprintf(stderr, "error: %s\n", kinerig_last_error());
        std::exit(EXIT_FAILURE);
    }
}

template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;

// Calls a function whose last argument receives a new object, and takes ownership of that.
template <class T, class Make, class... Arguments> Owned<T> own(void (*free)(T *), Make make, Arguments... arguments) {
    T *made = nullptr;
    check(make(arguments..., &made));
    return {made, free};
}

static KinerigTransform along_z(float centimetres, float roll = 0) {
    return {{0, 0, centimetres}, {0, 0, std::sin(roll / 2), std::cos(roll / 2)}, {1, 1, 1}};
}

static Owned<KinerigRig> bind_arm(const std::string &share) {
    const std::string xml = R"xml(<rig version="2">
      <input name="speed"/>
      <joint name="twist" parent="forearm" translate="0 12cm 0"/>
      <move-root velocity="vec3(0, 0, speed)"/>
      <source-rotate id="wrist" joint="hand" aim="+y"/>
      <target-bend-roll joint="twist" aim="+y" roll="wrist.roll * )xml" + share + R"xml("/>
      <output name="strain" value="smoothstep(20deg, 70deg, abs(wrist.roll))"/>
      <event name="creak" when="abs(wrist.roll) gt 60deg"/>
    </rig>)xml";
    const KinerigJoint joints[] = {{"forearm", -1, along_z(120), false}, {"hand", 0, along_z(25), false}};
    const KinerigSkeleton skeleton = {joints, 2, nullptr, 0};
    const auto options = own(kinerig_options_free, kinerig_options_new);
    check(kinerig_options_set_conventions(options.get(), 0.01f, KINERIG_AXIS_Z, KINERIG_AXIS_X, true));
    return own(kinerig_rig_free, kinerig_rig_bind, "arm.xml", xml.data(), xml.size(), &skeleton, options.get());
}

int main() {
    // Once: bind, look up handles, and make room for the results.
    const auto rig = bind_arm("0.5");
    KinerigRigInfo info;
    uint64_t speed, strain;
    check(kinerig_rig_info(rig.get(), &info));
    check(kinerig_rig_input(rig.get(), "speed", &speed));
    check(kinerig_rig_output(rig.get(), "strain", &strain));

    const size_t extras = 20;
    const auto instance = own(kinerig_instance_free, kinerig_instance_new, rig.get());
    const auto crowd = own(kinerig_crowd_free, kinerig_crowd_new, rig.get(), extras, 1);
    KinerigCharacter *hero;
    check(kinerig_instance_character(instance.get(), &hero));
    std::vector<KinerigTransform> poses(extras * info.host_joints, along_z(120)), local_pose(info.joints);

    for (int frame = 1; frame <= 120; frame++) {
        const float dt = 1.0f / 60, metres_a_second = 1.5f;
        for (size_t i = 0; i < extras; i++) {
            poses[2 * i + 1] = along_z(25, 1.2f * std::sin(0.05f * float(frame + i)));
        }
        check(kinerig_character_set_input(hero, speed, &metres_a_second, 1));
        check(kinerig_instance_evaluate(instance.get(), dt, poses.data(), info.host_joints));
        check(kinerig_crowd_evaluate(crowd.get(), dt, poses.data(), poses.size()));

        KinerigTransform root;
        float strained;
        bool creaked;
        check(kinerig_character_local_pose(hero, local_pose.data(), local_pose.size()));
        check(kinerig_character_root(hero, &root));
        check(kinerig_character_output(hero, strain, &strained, 1));
        check(kinerig_character_events(hero, &creaked, 1));
        if (creaked || frame % 30 == 0) {
            std::printf("frame %3d: at %3.0f cm, twist %5.1f degrees, strain %.2f%s\n", frame, root.translation[0],
                        std::asin(local_pose[2].rotation[2]) * 2 * 57.29578, strained, creaked ? ", creak" : "");
        }
        if (frame == 60) {
            const auto edited = bind_arm("0.75");
            check(kinerig_instance_reload(instance.get(), edited.get()));
            check(kinerig_crowd_reload(crowd.get(), edited.get()));
        }
    }
}
