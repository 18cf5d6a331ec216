// Cooked files in the host's memory. It takes the paths of a rig and of a set of clips for it.

#include <kinerig.hpp>

#include <cstring>
#include <fstream>

#include "check.hpp"

static std::vector<char> read_file(const char *path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

static void count_release(void *count) { ++*static_cast<int *>(count); }

static std::vector<kinerig::Transform> pose_after(kinerig::Instance &character, const kinerig::Rig &rig,
                                                  float seconds) {
    std::vector<kinerig::Transform> pose(rig.info().joints);
    character.evaluate(seconds);
    character.local_pose(pose);
    return pose;
}

static bool are_same(const std::vector<kinerig::Transform> &a, const std::vector<kinerig::Transform> &b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof a[0]) == 0;
}

static void the_bytes_are_released_once_with_their_last_user(const std::vector<char> &bytes) {
    int releases = 0;
    {
        kinerig::Instance walker(
            kinerig::Rig(kinerig::Cooked("rig.krig", bytes.data(), bytes.size(), count_release, &releases)));
        walker.evaluate(0.1f);
        CHECK(releases == 0);
    }
    CHECK(releases == 1);
    CHECK(fails(KINERIG_STATUS_BAD_DATA,
                [&] { kinerig::Cooked("cut.krig", bytes.data(), 999, count_release, &releases); }));
    CHECK(releases == 2 && std::strstr(kinerig_last_error(), "cut.krig"));
    CHECK(kinerig_cooked_open("rig.krig", bytes.data(), 8, count_release, &releases, nullptr) ==
          KINERIG_STATUS_NULL_POINTER);
    CHECK(releases == 3);
}

static void each_way_to_bind_gives_the_same_bits_and_a_set_swaps_in(const std::vector<char> &bytes,
                                                                    const std::vector<char> &set) {
    const kinerig::Cooked cooked("rig.krig", bytes);
    const kinerig::Rig own(cooked);
    std::vector<KinerigJoint> joints;
    for (size_t i = 0; i < own.info().host_joints; i++) joints.push_back(own.joint(i));
    const KinerigSkeleton skeleton = {joints.data(), joints.size(), nullptr, 0};
    kinerig::Instance character(own);
    const auto wanted = pose_after(character, own, 0.3f);
    const kinerig::Rig others[] = {{cooked, skeleton}, {"rig.krig", {bytes.data(), bytes.size()}, skeleton}};
    for (const auto &rig : others) {
        kinerig::Instance other(rig);
        CHECK(are_same(pose_after(other, rig, 0.3f), wanted));
    }

    // The rig walks at 1.3 m/s, and the set's clip runs at 3.8.
    const uint64_t style = own.input("style");
    character.set_asset(style, own.prepare_cooked(style, kinerig::Cooked("set.krig", set)));
    character.reload(kinerig::Rig(cooked));
    character.evaluate(7.2f);
    CHECK(std::abs(character.root_motion().translation[2] / 7.2f - 3.8f) < 0.05f);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    the_bytes_are_released_once_with_their_last_user(read_file(argv[1]));
    each_way_to_bind_gives_the_same_bits_and_a_set_swaps_in(read_file(argv[1]), read_file(argv[2]));
}
