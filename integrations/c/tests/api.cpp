// The library as C++ sees it. It runs in the folder of the fixture that every language shares.

#include <kinerig.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#define CHECK(condition) \
    ((condition) ? void() : (std::printf("line %d: %s\n%s\n", __LINE__, #condition, kinerig_last_error()), std::exit(1)))
#define OK(call) CHECK((call) == KINERIG_STATUS_OK)
#define FAILS(status, call) CHECK((call) == KINERIG_STATUS_##status)

static bool error_says(const char *words) { return std::strstr(kinerig_last_error(), words); }

static std::string read_file(const char *path) {
    std::stringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

static std::istream &operator>>(std::istream &in, KinerigTransform &local) {
    for (float &x : local.translation) in >> x;
    for (float &x : local.rotation) in >> x;
    for (float &x : local.scale) in >> x;
    return in;
}

struct Frame {
    float dt, effort, goal[3];
    bool jump;
    KinerigTransform pose[4];
};

static std::string names[5], xml;
static KinerigJoint joints[4];
static KinerigMorph morph;
static const KinerigSkeleton skeleton = {joints, 4, &morph, 1};
static std::vector<Frame> history;
static KinerigRig *rig;
static KinerigRigInfo info;
static uint64_t effort, jump, goal, wrinkle, swing;

static KinerigStatus bind(const std::string &text, const KinerigOptions *options, KinerigRig **out) {
    return kinerig_rig_bind("rigs/rig.xml", text.data(), text.size(), &skeleton, options, out);
}

static void load_fixture() {
    std::ifstream bones("skeleton.txt"), frames("history.txt");
    std::string word;
    for (int i = 0; i < 4; i++) {
        CHECK(bones >> word >> names[i] >> joints[i].parent >> joints[i].rest);
        joints[i].name = names[i].c_str();
    }
    CHECK(bones >> word >> names[4] >> morph.rest);
    morph.name = names[4].c_str();
    for (Frame f; frames >> f.dt >> f.effort >> f.jump >> f.goal[0] >> f.goal[1] >> f.goal[2]; history.push_back(f)) {
        for (auto &local : f.pose) frames >> local;
    }
    OK(bind(xml = read_file("rig.xml"), nullptr, &rig));
    OK(kinerig_rig_info(rig, &info));
    OK(kinerig_rig_input(rig, "effort", &effort));
    OK(kinerig_rig_input(rig, "jump", &jump));
    OK(kinerig_rig_input(rig, "goal", &goal));
    OK(kinerig_rig_output(rig, "wrinkle", &wrinkle));
    OK(kinerig_rig_output(rig, "swing", &swing));
}

static void set_inputs(KinerigCharacter *character, const Frame &frame) {
    OK(kinerig_character_set_input(character, effort, &frame.effort, 1));
    OK(kinerig_character_set_bool(character, jump, frame.jump));
    OK(kinerig_character_set_input(character, goal, frame.goal, 3));
}

static std::string results(const KinerigCharacter *character) {
    struct {
        KinerigTransform pose[6];
        float morph, wrinkle, swing[3];
        KinerigTransform root, root_motion;
    } floats;
    bool fired[2];
    OK(kinerig_character_local_pose(character, floats.pose, 6));
    OK(kinerig_character_morphs(character, &floats.morph, 1));
    OK(kinerig_character_output(character, wrinkle, &floats.wrinkle, 1));
    OK(kinerig_character_output(character, swing, floats.swing, 3));
    OK(kinerig_character_root(character, &floats.root));
    OK(kinerig_character_root_motion(character, &floats.root_motion));
    OK(kinerig_character_events(character, fired, 2));
    std::string bytes(reinterpret_cast<const char *>(&floats), sizeof floats);
    for (size_t i = 0; i < info.events; i++) {
        const char *name;
        OK(kinerig_rig_name(rig, KINERIG_KIND_EVENT, i, &name));
        bytes += fired[i] ? name : "";
    }
    return bytes;
}

struct Hero {
    KinerigInstance *instance;
    KinerigCharacter *character;

    explicit Hero(const KinerigRig *of = rig) {
        OK(kinerig_instance_new(of, &instance));
        OK(kinerig_instance_character(instance, &character));
    }
    ~Hero() { kinerig_instance_free(instance); }

    std::string play(size_t frames) {
        std::string bytes;
        for (size_t i = 0; i < frames; i++) {
            const Frame &frame = history[i % history.size()];
            set_inputs(character, frame);
            OK(kinerig_instance_evaluate(instance, frame.dt, frame.pose, 4));
            bytes += results(character);
        }
        return bytes;
    }
};

static bool has_shared_hash(const std::string &bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
    return hash == std::stoull(read_file("hash.txt"), nullptr, 16);
}

static void two_ranges_have_the_shared_bits() {
    Hero hero;
    KinerigCrowd *crowd;
    KinerigCharacter *last;
    OK(kinerig_crowd_new(rig, 2, 2, &crowd));
    OK(kinerig_crowd_resize(crowd, 19));
    OK(kinerig_crowd_character(crowd, 18, &last));
    std::string alone, crowded;
    for (const Frame &frame : history) {
        KinerigTransform between[6];
        set_inputs(hero.character, frame);
        OK(kinerig_instance_evaluate_stages(hero.instance, 0, 1, frame.dt, frame.pose, 4));
        OK(kinerig_character_local_pose(hero.character, between, 6));
        OK(kinerig_instance_evaluate_stages(hero.instance, 1, info.stages, 0, between, 4));
        alone += results(hero.character);

        std::vector<KinerigTransform> poses;
        for (int i = 0; i < 19; i++) poses.insert(poses.end(), frame.pose, frame.pose + 4);
        set_inputs(last, frame);
        OK(kinerig_crowd_evaluate_stages(crowd, 0, 1, &frame.dt, 1, poses.data(), poses.size()));
        OK(kinerig_crowd_evaluate_stages(crowd, 1, info.stages, &frame.dt, 1, nullptr, 0));
        crowded += results(last);
    }
    CHECK(has_shared_hash(alone) && has_shared_hash(crowded));
    OK(kinerig_crowd_swap(crowd, 0, 18));
    OK(kinerig_crowd_character(crowd, 0, &last));
    CHECK(results(last) == results(hero.character));
    kinerig_crowd_free(crowd);
}

static void a_recording_is_handed_over_as_a_file() {
    KinerigTakeBytes take = [](void *file, const uint8_t *bytes, size_t count) {
        static_cast<std::string *>(file)->assign(reinterpret_cast<const char *>(bytes), count);
    };
    std::string file;
    KinerigOptions *options;
    KinerigRig *recordable;
    OK(kinerig_options_new(&options));
    OK(kinerig_options_set_recordable(options, true));
    OK(bind(xml, options, &recordable));
    Hero plain, hero(recordable);
    CHECK(kinerig_character_record(plain.character, 1 << 20) != KINERIG_STATUS_OK);
    OK(kinerig_character_record(hero.character, 1 << 20));
    FAILS(INVALID_ARGUMENT, kinerig_character_recording(hero.character, nullptr, take, &file));
    CHECK(has_shared_hash(hero.play(history.size())));
    FAILS(NULL_POINTER, kinerig_character_recording(hero.character, nullptr, nullptr, &file));
    OK(kinerig_character_recording(hero.character, "arm.glb", take, &file));
    CHECK(file.rfind("KINERECD", 0) == 0 && file.find("arm.glb") != std::string::npos);
    kinerig_rig_free(recordable);
    kinerig_options_free(options);
}

static void snapshots_replay_and_a_failed_reload_changes_nothing() {
    Hero hero;
    hero.play(7);
    std::vector<uint8_t> snapshot(info.snapshot_bytes);
    OK(kinerig_character_snapshot(hero.character, snapshot.data(), snapshot.size()));
    const std::string first = hero.play(1000);
    OK(kinerig_character_restore(hero.character, snapshot.data(), snapshot.size()));

    snapshot[100] ^= 1;
    FAILS(BAD_DATA, kinerig_character_restore(hero.character, snapshot.data(), snapshot.size()));
    CHECK(error_says("damaged"));
    KinerigRig *edited = nullptr;
    FAILS(BAD_DATA, bind(std::string(xml).replace(xml.find("\"hand\""), 6, "\"hnad\""), nullptr, &edited));
    CHECK(error_says("no joint named `hnad`") && error_says("rigs/rig.xml:18"));
    FAILS(NULL_POINTER, kinerig_instance_reload(hero.instance, edited));
    OK(bind(xml, nullptr, &edited));
    OK(kinerig_instance_reload(hero.instance, edited));
    kinerig_rig_free(edited);
    CHECK(hero.play(1000) == first);
    OK(kinerig_character_reset(hero.character));
    CHECK(has_shared_hash(hero.play(history.size())));
}

static void the_host_brings_includes_and_operators() {
    const std::string text = R"xml(<rig version="2"><include src="a.expr"/><integral id="sum" x="half(6)"/></rig>)xml";
    const auto read = [](void *user, const char *path, const char **out, size_t *length) {
        *length = std::strlen(*out = static_cast<const char *>(user));
        return std::strcmp(path, "rigs/a.expr") == 0;
    };
    const auto integrate = [](void *calls, float dt, const float *inputs, float *state, float *outputs) {
        ++*static_cast<std::atomic<int> *>(calls);
        outputs[0] = state[0] += inputs[0] * inputs[1] * dt;
    };
    char library[] = "fn half(x) = x / 2;";
    std::atomic<int> calls{0};
    const KinerigPort ports[] = {{"x", KINERIG_TYPE_FLOAT, nullptr}, {"gain", KINERIG_TYPE_FLOAT, "2"}};
    const KinerigOperator integral = {"integral", ports, 2, ports, 1, 1, integrate, &calls};
    KinerigOptions *options;
    KinerigRig *own;
    OK(kinerig_options_new(&options));
    OK(kinerig_options_set_includes(options, read, library));
    OK(kinerig_options_add_operator(options, &integral));
    FAILS(BAD_DATA, kinerig_options_add_operator(options, &integral));
    OK(kinerig_options_watch(options, "sum"));
    FAILS(BAD_DATA, bind(R"(<rig version="2"><include src="b.expr"/></rig>)", options, &own));
    CHECK(error_says("rigs/b.expr"));
    FAILS(BAD_DATA, bind(R"(<rig version="2"><motion-matching id="m" database="a.expr"/></rig>)", options, &own));
    CHECK(error_says("the file is no motion database"));
    OK(bind(text, options, &own));
    OK(kinerig_options_set_limit(options, "joints", 3));
    FAILS(WRONG_LENGTH, bind(text, options, &own));
    FAILS(INVALID_ARGUMENT, kinerig_options_set_conventions(options, 1, 6, 0, false));
    kinerig_options_free(options);

    Hero hero(own);
    uint64_t sum;
    float value;
    OK(kinerig_rig_output(own, "sum", &sum));
    kinerig_rig_free(own);
    for (int i = 0; i < 4; i++) OK(kinerig_instance_evaluate(hero.instance, 0.25f, nullptr, 0));
    OK(kinerig_character_output(hero.character, sum, &value, 1));
    CHECK(value == 6 && calls == 4);
}

static void skinning_matrices_are_products() {
    Hero hero;
    KinerigMatrix model_pose[6], skin, inverse_bind = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, -0.12f, 0, 1}};
    size_t twist;
    KinerigJoint joint;
    OK(kinerig_rig_index(rig, KINERIG_KIND_JOINT, "twist", &twist));
    OK(kinerig_rig_joint(rig, twist, &joint));
    const uint32_t bone = uint32_t(twist);
    OK(kinerig_character_model_pose(hero.character, model_pose, 6));
    OK(kinerig_skinning_matrices(model_pose, 6, &bone, &inverse_bind, &skin, 1));
    // The inverse bind matrix undoes the joint's offset, which leaves its parent.
    for (int i = 0; i < 16; i++) CHECK(std::abs(skin.columns[i] - model_pose[joint.parent].columns[i]) < 1e-6f);
    FAILS(NOT_FOUND, kinerig_skinning_matrices(model_pose, 2, &bone, &inverse_bind, &skin, 1));

    KinerigPalette *palette = nullptr, *model = nullptr;
    OK(kinerig_palette_new_skinning(rig, &bone, &inverse_bind, 1, &palette));
    OK(kinerig_palette_new_model(rig, &model));
    float rows[12];
    OK(kinerig_character_matrices(hero.character, palette, KINERIG_LAYOUT_ROWS, rows, 12));
    for (int i = 0; i < 12; i++) CHECK(rows[i] == skin.columns[i % 4 * 4 + i / 4]);
    FAILS(WRONG_LENGTH, kinerig_character_matrices(hero.character, palette, KINERIG_LAYOUT_COLUMNS, rows, 12));
    FAILS(INVALID_ARGUMENT, kinerig_character_matrices(hero.character, palette, 2, rows, 12));

    const size_t characters = 9;
    const float dt = 0.1f;
    KinerigCrowd *crowd = nullptr;
    KinerigCharacter *member = nullptr;
    std::vector<float> fused(characters * 6 * 16), afterwards(fused.size());
    OK(kinerig_crowd_new(rig, characters, 1, &crowd));
    OK(kinerig_crowd_evaluate_into(crowd, nullptr, 0, 2, &dt, 1, nullptr, 0, model, KINERIG_LAYOUT_COLUMNS, fused.data(),
                                   fused.size()));
    OK(kinerig_crowd_matrices(crowd, model, KINERIG_LAYOUT_COLUMNS, afterwards.data(), afterwards.size()));
    CHECK(fused == afterwards);
    OK(kinerig_crowd_character(crowd, 3, &member));
    OK(kinerig_character_model_pose(member, model_pose, 6));
    for (size_t i = 0; i < 6 * 16; i++) CHECK(fused[3 * 6 * 16 + i] == model_pose[i / 16].columns[i % 16]);
    kinerig_crowd_free(crowd);
    kinerig_palette_free(model);
    kinerig_palette_free(palette);
}

// Calls a function with each pointer among its good arguments null in turn.
template <class... Parameters, class... Arguments>
void refuses_null(int line, KinerigStatus (*function)(Parameters...), Arguments... good) {
    for (size_t chosen = 0; chosen < sizeof...(good); chosen++) {
        std::tuple<Parameters...> arguments(good...);
        size_t index = 0;
        bool is_changed = false;
        const auto clear = [&](auto &argument) {
            if constexpr (std::is_pointer_v<std::decay_t<decltype(argument)>>) {
                if (index == chosen && argument) argument = nullptr, is_changed = true;
            }
            index++;
        };
        std::apply([&](auto &...each) { (clear(each), ...); }, arguments);
        if (is_changed && std::apply(function, arguments) != KINERIG_STATUS_NULL_POINTER) {
            std::printf("line %d: argument %zu may be null\n", line, chosen);
            std::exit(1);
        }
    }
}
#define REFUSES_NULL(...) refuses_null(__LINE__, __VA_ARGS__)
// For a function that ends with an array and its count.
#define REFUSES_BAD_ARRAY(count, function, ...)             \
    REFUSES_NULL(function, __VA_ARGS__, count);             \
    FAILS(WRONG_LENGTH, function(__VA_ARGS__, count + 1));  \
    FAILS(WRONG_LENGTH, function(__VA_ARGS__, SIZE_MAX))

static void misuse_is_refused_and_changes_nothing() {
    Hero hero;
    KinerigInstance *instance = hero.instance;
    KinerigCharacter *character = hero.character;
    KinerigCrowd *crowd;
    KinerigOptions *options;
    OK(kinerig_crowd_new(rig, 2, 1, &crowd));
    OK(kinerig_options_new(&options));
    KinerigTransform pose[9] = {};
    KinerigMatrix matrices[7] = {};
    float floats[5] = {};
    bool flags[3];
    std::vector<uint8_t> bytes(info.snapshot_bytes + 1);
    const uint32_t bone = 0;
    const char *name;
    uint64_t handle;
    size_t index;
    double time;
    KinerigReadInclude read = [](void *, const char *, const char **, size_t *) { return false; };
    const KinerigOperator idle = {"idle", nullptr, 0, nullptr, 0, 0, nullptr, nullptr};

    REFUSES_NULL(kinerig_options_new, &options);
    REFUSES_NULL(kinerig_options_set_conventions, options, 1, 1, 2, false);
    REFUSES_NULL(kinerig_options_set_includes, options, read, nullptr);
    REFUSES_NULL(kinerig_options_set_limit, options, "joints", 9);
    REFUSES_NULL(kinerig_options_watch, options, "pace");
    REFUSES_NULL(kinerig_options_add_operator, options, &idle);
    FAILS(NULL_POINTER, kinerig_options_add_operator(options, &idle));
    REFUSES_NULL(kinerig_rig_bind, "rig.xml", xml.data(), xml.size(), &skeleton, nullptr, &rig);
    REFUSES_NULL(kinerig_rig_info, rig, &info);
    REFUSES_NULL(kinerig_rig_joint, rig, 0, joints);
    REFUSES_NULL(kinerig_rig_name, rig, KINERIG_KIND_STAGE, 0, &name);
    REFUSES_NULL(kinerig_rig_index, rig, KINERIG_KIND_STAGE, "motion", &index);
    for (auto find : {kinerig_rig_input, kinerig_rig_curve, kinerig_rig_output}) {
        REFUSES_NULL(find, rig, "effort", &handle);
        FAILS(NOT_FOUND, find(rig, "nothing", &handle));
    }
    REFUSES_NULL(kinerig_instance_new, rig, &instance);
    REFUSES_NULL(kinerig_instance_character, instance, &character);
    REFUSES_NULL(kinerig_instance_reload, instance, rig);
    REFUSES_BAD_ARRAY(4, kinerig_instance_evaluate, instance, 1, pose);
    REFUSES_BAD_ARRAY(4, kinerig_instance_evaluate_stages, instance, 0, 1, 1, pose);
    REFUSES_BAD_ARRAY(4, kinerig_instance_warm_up, instance, 1, pose);
    REFUSES_NULL(kinerig_crowd_new, rig, 1, 1, &crowd);
    REFUSES_NULL(kinerig_crowd_resize, crowd, 1);
    REFUSES_NULL(kinerig_crowd_swap, crowd, 0, 1);
    REFUSES_NULL(kinerig_crowd_character, crowd, 0, &character);
    REFUSES_NULL(kinerig_crowd_reload, crowd, rig);
    REFUSES_BAD_ARRAY(8, kinerig_crowd_evaluate, crowd, 1, pose);
    REFUSES_BAD_ARRAY(8, kinerig_crowd_evaluate_stages, crowd, 0, 1, floats, 2, pose);
    REFUSES_BAD_ARRAY(8, kinerig_crowd_warm_up, crowd, 1, pose);
    REFUSES_NULL(kinerig_character_set_bool, character, jump, true);
    REFUSES_NULL(kinerig_character_set_root, character, pose);
    REFUSES_NULL(kinerig_character_teleport, character, pose);
    REFUSES_NULL(kinerig_character_reset, character);
    REFUSES_NULL(kinerig_character_set_seed, character, 1);
    REFUSES_NULL(kinerig_character_set_lod, character, 1);
    REFUSES_NULL(kinerig_character_set_stage_weight, character, 0, 0);
    REFUSES_NULL(kinerig_character_time, character, &time);
    REFUSES_NULL(kinerig_character_non_finite_inputs, character, &handle);
    REFUSES_NULL(kinerig_character_root, character, pose);
    REFUSES_NULL(kinerig_character_root_motion, character, pose);
    REFUSES_NULL(kinerig_character_restore, character, bytes.data(), 1);
    REFUSES_BAD_ARRAY(1, kinerig_character_set_input, character, effort, floats);
    REFUSES_BAD_ARRAY(1, kinerig_character_set_morphs, character, floats);
    REFUSES_BAD_ARRAY(6, kinerig_character_local_pose, character, pose);
    REFUSES_BAD_ARRAY(6, kinerig_character_model_pose, character, matrices);
    REFUSES_BAD_ARRAY(1, kinerig_character_morphs, character, floats);
    REFUSES_BAD_ARRAY(3, kinerig_character_output, character, swing, floats);
    REFUSES_BAD_ARRAY(2, kinerig_character_events, character, flags);
    REFUSES_BAD_ARRAY(info.snapshot_bytes, kinerig_character_snapshot, character, bytes.data());
    REFUSES_NULL(kinerig_skinning_matrices, matrices, 1, &bone, matrices + 1, matrices + 2, 1);

    FAILS(WRONG_TYPE, kinerig_character_set_input(character, effort, floats, 3));
    FAILS(NOT_FOUND, kinerig_character_set_input(character, wrinkle, floats, 1));
    FAILS(NOT_FOUND, kinerig_instance_evaluate_stages(instance, 2, 1, 0, nullptr, 0));
    FAILS(NOT_FOUND, kinerig_crowd_character(crowd, 2, &character));
    FAILS(NOT_FOUND, kinerig_rig_joint(rig, 6, joints));
    FAILS(WRONG_LENGTH, kinerig_crowd_evaluate_stages(crowd, 0, 1, floats, 3, nullptr, 0));
    FAILS(INVALID_ARGUMENT, kinerig_crowd_resize(crowd, SIZE_MAX));
    FAILS(INVALID_ARGUMENT, kinerig_rig_index(rig, 7, "hips", &index));
    FAILS(INVALID_ARGUMENT, bind("\xff", nullptr, &rig));
    CHECK(has_shared_hash(hero.play(history.size())));
    kinerig_crowd_free(crowd);
    kinerig_options_free(options);
    kinerig_rig_free(nullptr);
}

static void the_host_brings_clips_and_swaps_them() {
    const float times[] = {0, 1}, slow[] = {0, 1, 0, 0, 1, 1}, fast[] = {0, 1, 0, 0, 1, 3};
    KinerigTrack track = {KINERIG_TARGET_TRANSLATION, KINERIG_INTERPOLATION_LINEAR, 0, nullptr, times, 2, slow, 6};
    const KinerigClip clip = {"walk", &track, 1};
    KinerigOptions *options;
    KinerigRig *walker;
    KinerigInstance *instance;
    KinerigCharacter *character;
    KinerigAsset *asset;
    KinerigTransform root;
    uint64_t style;
    bool states[2];
    OK(kinerig_options_new(&options));
    OK(kinerig_options_set_clips(options, &clip, 1));
    OK(bind("<rig version='2'><input name='style' type='asset'/><clip id='a' clip='walk' to='0'/>"
            "<clip id='b' clip='walk' set='style' loop='true' root-motion='true'/><state-machine id='m'>"
            "<state name='wait' pose='a'/><state name='go' pose='b'/>"
            "<transition from='wait' to='go' when='true' duration='0'/></state-machine><set-pose pose='m' swap='0'/></rig>",
            options, &walker));
    OK(kinerig_rig_input(walker, "style", &style));
    OK(kinerig_instance_new(walker, &instance));
    OK(kinerig_instance_character(instance, &character));
    OK(kinerig_instance_evaluate(instance, 2.5f, nullptr, 0));
    OK(kinerig_character_states(character, states, 2));
    CHECK(!states[0] && states[1]);

    track.values = fast;
    OK(kinerig_rig_prepare_clips(walker, style, &clip, 1, &asset));
    OK(kinerig_character_set_asset(character, style, asset));
    kinerig_asset_free(asset);
    OK(kinerig_instance_evaluate(instance, 1, nullptr, 0));
    OK(kinerig_character_root(character, &root));
    CHECK(std::fabs(root.translation[2] - 5.5f) < 1e-4f);

    track.value_count = 5;
    CHECK(kinerig_rig_prepare_clips(walker, style, &clip, 1, &asset) != KINERIG_STATUS_OK && error_says("keys need 6"));
    kinerig_instance_free(instance);
    kinerig_rig_free(walker);
    kinerig_options_free(options);
}

static void the_host_brings_a_take_and_a_voice() {
    const char *json = R"({"fps": 1, "visemes": {"aa": [0, 1]}})";
    KinerigRig *speaker;
    KinerigInstance *instance;
    KinerigCharacter *character;
    KinerigAsset *take;
    KinerigTransform root;
    uint64_t voice;
    OK(bind("<rig version='2'><input name='voice' type='asset'/><lip-sync id='mouth' asset='voice'/>"
            "<move-root velocity='vec3(mouth.aa, 0, 0)'/></rig>", nullptr, &speaker));
    OK(kinerig_rig_input(speaker, "voice", &voice));
    CHECK(kinerig_rig_prepare_take(speaker, voice, "a.json", json, 9, &take) != KINERIG_STATUS_OK && error_says("a.json"));
    OK(kinerig_rig_prepare_take(speaker, voice, "a.json", json, std::strlen(json), &take));
    OK(kinerig_instance_new(speaker, &instance));
    OK(kinerig_instance_character(instance, &character));
    OK(kinerig_character_set_asset(character, voice, take));
    kinerig_asset_free(take);
    for (float dt : {0.0f, 0.5f}) OK(kinerig_instance_evaluate(instance, dt, nullptr, 0));
    OK(kinerig_character_root(character, &root));
    CHECK(std::fabs(root.translation[0] - 0.25f) < 1e-5f);
    kinerig_instance_free(instance);
    kinerig_rig_free(speaker);

    KinerigListener *listener;
    KinerigVoice heard;
    float tone[2400];
    for (int i = 0; i < 2400; i++) tone[i] = 0.04472f * std::sin(0.15f * float(i));
    OK(kinerig_listener_new(16000, 1, &listener));
    OK(kinerig_listener_hear(listener, tone, 2400, &heard));
    CHECK(std::fabs(heard.loudness - 0.5f) < 0.02f && heard.calm > 0.5f);
    kinerig_listener_free(listener);
}

static void the_host_brings_the_ground() {
    const KinerigJoint leg[] = {{"hips", -1, {{0, 0.9f, 0}, {0, 0, 0, 1}, {1, 1, 1}}, false},
                                {"thigh", 0, {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}}, false},
                                {"shin", 1, {{0, -0.4f, 0.1f}, {0, 0, 0, 1}, {1, 1, 1}}, false},
                                {"foot", 2, {{0, -0.4f, -0.1f}, {0, 0, 0, 1}, {1, 1, 1}}, false}};
    const KinerigSkeleton body = {leg, 4, nullptr, 0};
    const char *text = "<rig version='2'><foot-ik pelvis='hips'><leg foot='foot'/></foot-ik></rig>";
    // The first character's ground is 10 cm up and the second's 20. The third has none.
    float step = 0.1f;
    KinerigGround ground = {[](void *user, KinerigGroundRay *rays, size_t count) {
        for (KinerigGroundRay *ray = rays; ray < rays + count; ray++) {
            if (ray->character == 2) continue;
            ray->distance = ray->origin[1] - *static_cast<float *>(user) * float(ray->character + 1);
            ray->normal[1] = -ray->direction[1];
        }
    }, &step};
    KinerigRig *stander;
    KinerigInstance *instance;
    KinerigCrowd *crowd;
    KinerigCharacter *characters[4];
    const float dt = 0.01f, heights[] = {0.2f, 0.3f, 0.1f, 0.2f};
    OK(kinerig_rig_bind("feet.xml", text, std::strlen(text), &body, nullptr, &stander));
    OK(kinerig_instance_new(stander, &instance));
    OK(kinerig_crowd_new(stander, 3, 1, &crowd));
    OK(kinerig_instance_warm_up_on(instance, &ground, 0.05f, nullptr, 0));
    OK(kinerig_instance_evaluate_on(instance, &ground, 0, 1, dt, nullptr, 0));
    OK(kinerig_crowd_warm_up_on(crowd, &ground, 0.05f, nullptr, 0));
    OK(kinerig_crowd_evaluate_on(crowd, &ground, 0, 1, &dt, 1, nullptr, 0));
    OK(kinerig_instance_character(instance, &characters[3]));
    for (size_t i = 0; i < 4; i++) {
        KinerigMatrix pose[4];
        if (i < 3) OK(kinerig_crowd_character(crowd, i, &characters[i]));
        OK(kinerig_character_model_pose(characters[i], pose, 4));
        CHECK(std::fabs(pose[3].columns[13] - heights[i]) < 1e-4f);
    }
    ground.cast = nullptr;
    CHECK(kinerig_instance_evaluate_on(instance, &ground, 0, 1, dt, nullptr, 0) != KINERIG_STATUS_OK && error_says("cast"));
    kinerig_crowd_free(crowd);
    kinerig_instance_free(instance);
    kinerig_rig_free(stander);
}

int main() {
    load_fixture();
    CHECK(has_shared_hash(Hero().play(history.size())));
    two_ranges_have_the_shared_bits();
    snapshots_replay_and_a_failed_reload_changes_nothing();
    a_recording_is_handed_over_as_a_file();
    the_host_brings_includes_and_operators();
    the_host_brings_clips_and_swaps_them();
    the_host_brings_a_take_and_a_voice();
    the_host_brings_the_ground();
    skinning_matrices_are_products();
    misuse_is_refused_and_changes_nothing();
    kinerig_rig_free(rig);
}
