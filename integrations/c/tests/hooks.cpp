// The hooks for engines, through kinerig.hpp and on the host's allocator.

#include <kinerig.hpp>

#include <atomic>
#include <cmath>
#include <cstring>
#include <new>
#include <string>
#include <thread>

#include "check.hpp"

static std::atomic<size_t> allocations, live_bytes;

static const KinerigAllocator counting = {
    [](void *, size_t size, size_t alignment) {
        allocations++;
        live_bytes += size;
        return operator new(size, std::align_val_t(alignment));
    },
    [](void *, void *memory, size_t size, size_t alignment) {
        live_bytes -= size;
        operator delete(memory, size, std::align_val_t(alignment));
    },
    nullptr,
};

static bool near(float a, float b) { return std::fabs(a - b) < 1e-3f; }

static kinerig::Transform at(float x, float y, float z) { return {{x, y, z}, {0, 0, 0, 1}, {1, 1, 1}}; }

// One leg that walks at 2 m/s, with a footstep every half second.
static kinerig::Rig bind_walker() {
    const KinerigJoint joints[] = {{"hips", -1, at(0, 1, 0), false},
                                   {"thigh", 0, at(0.1f, 0, 0), false},
                                   {"shin", 1, at(0, -0.45f, 0.1f), false},
                                   {"foot", 2, at(0, -0.45f, -0.1f), false}};
    const float times[] = {0, 0.5f}, places[] = {0, 1, 0, 0, 1, 1};
    const KinerigTrack track = {
        KINERIG_TARGET_TRANSLATION, KINERIG_INTERPOLATION_LINEAR, 0, nullptr, times, 2, places, 6};
    const KinerigClip clips[] = {{"walk", &track, 1}};
    kinerig::Options options;
    options.set_clips(clips);
    options.set_recordable(true);
    const char *xml = R"(<rig version="2">
      <input name="goal" type="position" default="1 2 3"/>
      <input name="gait" type="choice" default="run"><option name="walk"/><option name="run"/></input>
      <joint name="tail" parent="hips" translate="0 0 -20cm"/>
      <stage name="motion">
        <clip id="walk" clip="walk" loop="true" root-motion="true" root="hips"><event name="step" time="0.1s"/></clip>
        <set-pose pose="walk"/>
      </stage>
      <foot-ik pelvis="hips" lock="false"><leg foot="foot"/></foot-ik>
      <dynamics><chain root="tail" end="0 0 -20cm"/><capsule joint="thigh" to="shin" radius="7cm"/></dynamics>
      <output name="target" value="goal"/><output name="runs" value="gait.run"/>
    </rig>)";
    return {"walker.xml", xml, {joints, 4, nullptr, 0}, options};
}

static void inputs_and_outputs_describe_themselves(const kinerig::Rig &rig) {
    const auto goal = rig.input_info(0), gait = rig.input_info(1);
    CHECK(goal.name == std::string("goal") && goal.handle == rig.input("goal") && goal.default_value[2] == 3);
    CHECK(goal.kind == KINERIG_INPUT_KIND_POSITION && goal.value_type == KINERIG_TYPE_VEC3);
    CHECK(gait.kind == KINERIG_INPUT_KIND_CHOICE && gait.options == 2 && rig.input_option(1, 1) == std::string("run"));
    CHECK(rig.output_info(1).value_type == KINERIG_TYPE_BOOL && rig.output_info(1).handle == rig.output("runs"));
    CHECK(fails(KINERIG_STATUS_NOT_FOUND, [&] { rig.input_info(2); }));
    CHECK(fails(KINERIG_STATUS_NOT_FOUND, [&] { rig.input_option(0, 0); }));
}

static void one_character(const kinerig::Rig &rig) {
    kinerig::Instance walker(rig);
    std::vector<kinerig::Event> events;
    std::vector<kinerig::Collider> colliders;
    const size_t foot = rig.index(KINERIG_KIND_JOINT, "foot");
    const uint64_t target = rig.output("target"), goal = rig.input("goal");
    auto saved = walker.save();
    const size_t before = allocations;

    walker.evaluate(0.7f);
    CHECK(walker.timed_events(events).size() == 2 && near(events[0].time, 0.1f) && near(events[1].time, 0.6f));
    CHECK(walker.colliders(colliders).size() == 1 && colliders[0].shape == KINERIG_SHAPE_CAPSULE);
    CHECK(near(colliders[0].radii[0], 0.07f) && near(colliders[0].origin[1], 1) &&
          near(colliders[0].axes[0][1], -0.45f));
    CHECK(near(walker.joint_in_world(foot).columns[14], 1.4f) && near(walker.joint_in_model(foot).columns[14], 0));
    walker.save_into(saved);

    float point[3];
    walker.set_input(goal, {4, 5, 6});
    walker.shift_origin(512, 0, 0);
    walker.evaluate(0.1f);
    walker.output(target, point);
    CHECK(walker.root().translation[0] == -512 && point[0] == -508);

    walker.roll_back(saved);
    walker.set_asleep(true);
    walker.evaluate(0.1f);
    CHECK(walker.root().translation[0] == 0 && near(walker.root().translation[2], 1.4f) &&
          walker.timed_events(events).empty());
    walker.set_asleep(false);
    walker.set_update_interval(4, 0);
    for (int frame = 0; frame < 10; frame++) {
        walker.evaluate(0.02f);
        CHECK(near(walker.root_motion().translation[2], 0.04f));
    }
    CHECK(allocations == before);

    walker.record(1 << 20);
    walker.evaluate(0.02f);
    CHECK(std::memcmp(walker.recording().data(), "KINERECD", 8) == 0);
    CHECK(fails(KINERIG_STATUS_NOT_FOUND, [&] { walker.joint_in_world(5); }));
    CHECK(fails(KINERIG_STATUS_INVALID_ARGUMENT, [&] { kinerig::Instance(bind_walker()).roll_back(saved); }));
}

static void jobs_give_the_crowds_own_bits(const kinerig::Rig &rig) {
    const size_t count = 21;
    kinerig::Crowd whole(rig, count), parted(rig, count);
    kinerig::Jobs jobs(parted, 3);
    const auto palette = rig.model_palette();
    std::vector<kinerig::Matrix> wanted(count * palette.size()), found(wanted.size());
    std::vector<uint8_t> snapshot(rig.info().snapshot_bytes);
    const auto terraces = [](kinerig::Span<kinerig::GroundRay> rays) {
        for (auto &ray : rays) {
            ray.distance = ray.origin[1] - 0.01f * float(ray.character);
            ray.normal[1] = 1;
        }
    };
    const auto ground = kinerig::ground(terraces);
    const size_t before = allocations;
    for (int frame = 0; frame < 3; frame++) {
        whole.evaluate_into({0.02f, {}, &ground}, palette, wanted);
        jobs.prepare(parted, {0.02f, {}, &ground}, palette, found);
        std::thread other([&] { jobs.run(2), jobs.run(0); });
        jobs.run(1);
        other.join();
        CHECK(std::memcmp(wanted.data(), found.data(), found.size() * sizeof found[0]) == 0);
    }
    CHECK(near(found[20 * palette.size() + 3].columns[13], 0.3f));
    parted.shift_origin(0, 0, 8);
    jobs.prepare(parted, 0.02f);
    for (size_t job = 0; job < jobs.size(); job++) jobs.run(job);
    CHECK(near(parted[20].root().translation[2], 0.16f - 8));
    parted[20].snapshot(snapshot);
    CHECK(allocations == before);

    CHECK(fails(KINERIG_STATUS_INVALID_ARGUMENT, [&] { jobs.run(0); }));
    CHECK(fails(KINERIG_STATUS_NOT_FOUND, [&] { jobs.run(3); }));
    CHECK(fails(KINERIG_STATUS_INVALID_ARGUMENT, [&] { jobs.prepare(whole, 0.02f); }));
    found.pop_back();
    CHECK(fails(KINERIG_STATUS_WRONG_LENGTH, [&] { jobs.prepare(parted, 0.02f, palette, found); }));
}

// Every result is read through the C functions, as an engine does in each frame.
static void a_frame_does_not_allocate(const kinerig::Rig &rig) {
    kinerig::Instance walker(rig);
    kinerig::Crowd crowd(rig, 20);
    std::vector<kinerig::Transform> poses(20 * 4, at(0, 0.3f, 0)), local_pose(5);
    const uint64_t gait = rig.input("gait"), runs = rig.output("runs");
    bool fired[1];
    const size_t before = allocations;
    walker.evaluate(0.2f, {poses.data(), 4});
    crowd.evaluate(0.2f, poses);
    for (kinerig::Character character : {kinerig::Character(walker), crowd[7]}) {
        character.set_input(gait, 0.0f);
        character.local_pose(local_pose);
        character.events(fired);
        CHECK(fired[0] && character.output(runs) == 1);
    }
    CHECK(allocations == before);
}

int main() {
    kinerig::set_allocator(counting);
    {
        const auto rig = bind_walker();
        CHECK(live_bytes > 10000);
        inputs_and_outputs_describe_themselves(rig);
        one_character(rig);
        jobs_give_the_crowds_own_bits(rig);
        a_frame_does_not_allocate(rig);
    }
    CHECK(fails(KINERIG_STATUS_INVALID_ARGUMENT, [] { kinerig::set_allocator(counting); }));
    // What is left is the last message, and tables that are made once.
    CHECK(live_bytes < 4000);
}
