// Kinerig for C++17: owning types over kinerig.h, which describes each call and has the rules for threads.
//
// A call that fails throws kinerig::Error. Where exceptions are off, it prints the message and aborts.

#ifndef KINERIG_HPP
#define KINERIG_HPP

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "kinerig.h"

namespace kinerig {

using Transform = KinerigTransform;
using Matrix = KinerigMatrix;
using Event = KinerigEvent;
using Collider = KinerigCollider;
using GroundRay = KinerigGroundRay;

struct Error : std::runtime_error {
    KinerigStatus status;
    Error(KinerigStatus status, const char *message) : std::runtime_error(message), status(status) {}
};

inline void check(KinerigStatus status) {
    if (status == KINERIG_STATUS_OK) return;
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw Error(status, kinerig_last_error());
#else
    std::fprintf(stderr, "kinerig: %s\n", kinerig_last_error());
    std::abort();
#endif
}

inline const char *version() { return kinerig_version(); }

// It must come before any other call.
inline void set_allocator(const KinerigAllocator &allocator) { check(kinerig_set_allocator(&allocator)); }

// A view of an array, or of any container that has data() and size().
template <class T> class Span {
public:
    Span() = default;
    Span(T *data, size_t size) : data_(data), size_(size) {}
    template <class C, class = std::enable_if_t<std::is_convertible_v<decltype(std::data(std::declval<C &>())), T *>>>
    Span(C &&container) : data_(std::data(container)), size_(std::size(container)) {}

    T *data() const { return data_; }
    size_t size() const { return size_; }
    T *begin() const { return data_; }
    T *end() const { return data_ + size_; }
    T &operator[](size_t index) const { return data_[index]; }

private:
    T *data_ = nullptr;
    size_t size_ = 0;
};

namespace detail {

// What a function writes through its last argument.
template <class T, class Function, class... Arguments> T result(Function function, Arguments... arguments) {
    T value{};
    check(function(arguments..., &value));
    return value;
}

template <class T, void (*Free)(T *)> class Owner {
public:
    // The C handle, which stays this object's.
    T *get() const { return handle_.get(); }

protected:
    template <class Make, class... Arguments>
    explicit Owner(Make make, Arguments... arguments) : handle_(result<T *>(make, arguments...)) {}

private:
    struct Deleter {
        void operator()(T *handle) const { Free(handle); }
    };
    std::unique_ptr<T, Deleter> handle_;
};

}  // namespace detail

// The ground of a function that takes a Span<GroundRay>. It must outlive the result, and must not throw.
template <class Cast> KinerigGround ground(Cast &cast) {
    const auto call = [](void *user, GroundRay *rays, size_t count) noexcept {
        (*static_cast<Cast *>(user))(Span<GroundRay>(rays, count));
    };
    return {call, const_cast<std::remove_const_t<Cast> *>(&cast)};
}

// The stages from `first` up to, but not including, `end`.
struct Stages {
    size_t first, end;
};

// What the host gives for a frame. A number is a frame of that many seconds with nothing else.
struct Frame {
    Frame(float dt, Span<const Transform> pose = {}, const KinerigGround *ground = nullptr)
        : dt(dt), pose(pose), ground(ground) {}

    float dt;
    // The host's local pose, for each character in turn. If it is empty, the rest pose.
    Span<const Transform> pose;
    const KinerigGround *ground;
    // For a crowd, a time step for each character, in place of `dt`.
    Span<const float> time_steps;
    // By default all.
    Stages stages = {0, SIZE_MAX};

    size_t end(size_t stage_count) const { return stages.end == SIZE_MAX ? stage_count : stages.end; }
    const float *steps() const { return time_steps.size() ? time_steps.data() : &dt; }
    size_t step_count() const { return time_steps.size() ? time_steps.size() : 1; }
};

// Where matrices go: 4 x 4 by columns, or floats in either layout.
struct Matrices {
    template <class C, class = std::enable_if_t<std::is_convertible_v<C &, Span<Matrix>>>> Matrices(C &&matrices)
        : floats(reinterpret_cast<float *>(std::data(matrices)), 16 * std::size(matrices)),
          layout(KINERIG_LAYOUT_COLUMNS) {}
    Matrices(Span<float> floats, KinerigLayout layout) : floats(floats), layout(layout) {}

    Span<float> floats;
    KinerigLayout layout;
};

class Options : public detail::Owner<KinerigOptions, kinerig_options_free> {
public:
    Options() : Owner(kinerig_options_new) {}

    void set_conventions(float unit, KinerigAxis up, KinerigAxis forward, bool left_handed) {
        check(kinerig_options_set_conventions(get(), unit, up, forward, left_handed));
    }
    void set_includes(KinerigReadInclude read, void *user) { check(kinerig_options_set_includes(get(), read, user)); }
    void set_clips(Span<const KinerigClip> clips) {
        check(kinerig_options_set_clips(get(), clips.data(), clips.size()));
    }
    void set_recordable(bool recordable) { check(kinerig_options_set_recordable(get(), recordable)); }
    void set_limit(const char *name, size_t value) { check(kinerig_options_set_limit(get(), name, value)); }
    void watch(const char *expression) { check(kinerig_options_watch(get(), expression)); }
    void add_operator(const KinerigOperator &definition) { check(kinerig_options_add_operator(get(), &definition)); }
};

// The content of a .krig file. Rigs and assets that are made from it play from its bytes.
class Cooked : public detail::Owner<KinerigCooked, kinerig_cooked_free> {
public:
    // The bytes must stay until `release` is called, or with none for as long as anything that was made from this.
    Cooked(const char *file, const void *bytes, size_t length, KinerigRelease release = nullptr, void *user = nullptr)
        : Owner(kinerig_cooked_open, file, bytes, length, release, user) {}

    // Takes the bytes over, and frees them with their last user.
    Cooked(const char *file, std::vector<char> bytes) : Cooked(file, new std::vector<char>(std::move(bytes))) {}

private:
    Cooked(const char *file, std::vector<char> *bytes)
        : Cooked(
              file, bytes->data(), bytes->size(), [](void *user) { delete static_cast<std::vector<char> *>(user); },
              bytes) {}
};

// Clips or a take, from Rig::prepare_clips or its like.
class Asset : public detail::Owner<KinerigAsset, kinerig_asset_free> {
    friend class Rig;
    template <class... Arguments> explicit Asset(std::in_place_t, Arguments... arguments) : Owner(arguments...) {}
};

// From Rig::model_palette or Rig::skinning_palette.
class Palette : public detail::Owner<KinerigPalette, kinerig_palette_free> {
public:
    // How many matrices it gives for each character.
    size_t size() const { return size_; }

private:
    friend class Rig;
    template <class... Arguments> explicit Palette(size_t size, Arguments... arguments)
        : Owner(arguments...), size_(size) {}
    size_t size_;
};

class Rig : public detail::Owner<KinerigRig, kinerig_rig_free> {
public:
    Rig(const char *file, std::string_view xml, const KinerigSkeleton &skeleton, const Options &options = {})
        : Owner(kinerig_rig_bind, file, xml.data(), xml.size(), &skeleton, options.get()) {}
    Rig(const Cooked &cooked, const KinerigSkeleton &skeleton, const Options &options = {})
        : Owner(kinerig_rig_bind_cooked, cooked.get(), &skeleton, options.get()) {}
    // On the skeleton that it was cooked for, in that one's conventions.
    explicit Rig(const Cooked &cooked, const Options &options = {})
        : Owner(kinerig_rig_bind_cooked, cooked.get(), nullptr, options.get()) {}

    KinerigRigInfo info() const { return detail::result<KinerigRigInfo>(kinerig_rig_info, get()); }
    KinerigJoint joint(size_t index) const { return detail::result<KinerigJoint>(kinerig_rig_joint, get(), index); }
    const char *name(KinerigKind kind, size_t index) const {
        return detail::result<const char *>(kinerig_rig_name, get(), kind, index);
    }
    size_t index(KinerigKind kind, const char *name) const {
        return detail::result<size_t>(kinerig_rig_index, get(), kind, name);
    }

    uint64_t input(const char *name) const { return detail::result<uint64_t>(kinerig_rig_input, get(), name); }
    uint64_t curve(const char *name) const { return detail::result<uint64_t>(kinerig_rig_curve, get(), name); }
    uint64_t output(const char *name) const { return detail::result<uint64_t>(kinerig_rig_output, get(), name); }
    KinerigInputInfo input_info(size_t index) const {
        return detail::result<KinerigInputInfo>(kinerig_rig_input_info, get(), index);
    }
    const char *input_option(size_t index, size_t option) const {
        return detail::result<const char *>(kinerig_rig_input_option, get(), index, option);
    }
    KinerigOutputInfo output_info(size_t index) const {
        return detail::result<KinerigOutputInfo>(kinerig_rig_output_info, get(), index);
    }

    Asset prepare_clips(uint64_t input, Span<const KinerigClip> clips) const {
        return Asset(std::in_place, kinerig_rig_prepare_clips, get(), input, clips.data(), clips.size());
    }
    Asset prepare_cooked(uint64_t input, const Cooked &set) const {
        return Asset(std::in_place, kinerig_rig_prepare_cooked, get(), input, set.get());
    }
    Asset prepare_take(uint64_t input, const char *name, std::string_view json) const {
        return Asset(std::in_place, kinerig_rig_prepare_take, get(), input, name, json.data(), json.size());
    }

    Palette model_palette() const { return Palette(info().joints, kinerig_palette_new_model, get()); }
    // `inverse_bind` has a matrix for each of `joints`.
    Palette skinning_palette(Span<const uint32_t> joints, const Matrix *inverse_bind) const {
        return Palette(joints.size(), kinerig_palette_new_skinning, get(), joints.data(), inverse_bind, joints.size());
    }
};

// From Character::save.
class SavedState : public detail::Owner<KinerigSavedState, kinerig_saved_state_free> {
    friend class Character;
    explicit SavedState(const KinerigCharacter *character) : Owner(kinerig_saved_state_new, character) {}
};

// A view of the character of an Instance, or of one in a Crowd. That of a crowd lasts until the crowd is resized.
class Character {
public:
    explicit Character(KinerigCharacter *handle) : handle_(handle) {}
    KinerigCharacter *handle() const { return handle_; }

    void set_input(uint64_t input, float value) { set_input(input, Span<const float>(&value, 1)); }
    void set_input(uint64_t input, std::initializer_list<float> value) { set_input(input, Span<const float>(value)); }
    void set_input(uint64_t input, Span<const float> value) {
        check(kinerig_character_set_input(handle_, input, value.data(), value.size()));
    }
    void set_bool(uint64_t input, bool value) { check(kinerig_character_set_bool(handle_, input, value)); }
    void set_asset(uint64_t input, const Asset &asset) {
        check(kinerig_character_set_asset(handle_, input, asset.get()));
    }
    void clear_asset(uint64_t input) { check(kinerig_character_set_asset(handle_, input, nullptr)); }
    void set_morphs(Span<const float> weights) {
        check(kinerig_character_set_morphs(handle_, weights.data(), weights.size()));
    }
    void set_root(const Transform &root) { check(kinerig_character_set_root(handle_, &root)); }
    void teleport(const Transform &root) { check(kinerig_character_teleport(handle_, &root)); }
    void shift_origin(float x, float y, float z) { check(kinerig_character_shift_origin(handle_, x, y, z)); }
    void reset() { check(kinerig_character_reset(handle_)); }
    void set_seed(uint64_t seed) { check(kinerig_character_set_seed(handle_, seed)); }
    void set_lod(uint32_t lod) { check(kinerig_character_set_lod(handle_, lod)); }
    void set_stage_weight(size_t stage, float weight) {
        check(kinerig_character_set_stage_weight(handle_, stage, weight));
    }
    void set_asleep(bool asleep) { check(kinerig_character_set_asleep(handle_, asleep)); }
    void set_update_interval(uint32_t frames, size_t phase) {
        check(kinerig_character_set_update_interval(handle_, frames, phase));
    }

    double time() const { return detail::result<double>(kinerig_character_time, handle_); }
    uint64_t non_finite_inputs() const {
        return detail::result<uint64_t>(kinerig_character_non_finite_inputs, handle_);
    }
    Transform root() const { return detail::result<Transform>(kinerig_character_root, handle_); }
    Transform root_motion() const { return detail::result<Transform>(kinerig_character_root_motion, handle_); }
    Matrix joint_in_model(size_t joint) const {
        return detail::result<Matrix>(kinerig_character_joint_in_model, handle_, joint);
    }
    Matrix joint_in_world(size_t joint) const {
        return detail::result<Matrix>(kinerig_character_joint_in_world, handle_, joint);
    }
    float output(uint64_t output) const {
        float value;
        this->output(output, {&value, 1});
        return value;
    }

    // Each of these fills an array of the length that Rig::info or the output's type gives.
    void output(uint64_t output, Span<float> out) const {
        check(kinerig_character_output(handle_, output, out.data(), out.size()));
    }
    void local_pose(Span<Transform> out) const { check(kinerig_character_local_pose(handle_, out.data(), out.size())); }
    void model_pose(Span<Matrix> out) const { check(kinerig_character_model_pose(handle_, out.data(), out.size())); }
    void morphs(Span<float> out) const { check(kinerig_character_morphs(handle_, out.data(), out.size())); }
    void events(Span<bool> out) const { check(kinerig_character_events(handle_, out.data(), out.size())); }
    void states(Span<bool> out) const { check(kinerig_character_states(handle_, out.data(), out.size())); }
    void snapshot(Span<uint8_t> out) const { check(kinerig_character_snapshot(handle_, out.data(), out.size())); }
    void matrices(const Palette &palette, Matrices out) const {
        check(kinerig_character_matrices(handle_, palette.get(), out.layout, out.floats.data(), out.floats.size()));
    }

    // Each of these replaces the content of `list`, and allocates only if that has to grow.
    const std::vector<Event> &timed_events(std::vector<Event> &list) const {
        return fill(kinerig_character_timed_events, list);
    }
    const std::vector<Collider> &colliders(std::vector<Collider> &list) const {
        return fill(kinerig_character_colliders, list);
    }

    void restore(Span<const uint8_t> snapshot) {
        check(kinerig_character_restore(handle_, snapshot.data(), snapshot.size()));
    }
    SavedState save() const { return SavedState(handle_); }
    void save_into(SavedState &state) const { check(kinerig_character_save_into(handle_, state.get())); }
    void roll_back(const SavedState &state) { check(kinerig_character_roll_back(handle_, state.get())); }

    void record(size_t bytes) { check(kinerig_character_record(handle_, bytes)); }
    std::vector<uint8_t> recording(const char *model = nullptr) const {
        std::vector<uint8_t> file;
        const auto take = [](void *user, const uint8_t *bytes, size_t count) noexcept {
            static_cast<std::vector<uint8_t> *>(user)->assign(bytes, bytes + count);
        };
        check(kinerig_character_recording(handle_, model, take, &file));
        return file;
    }

private:
    template <class Function, class T> const std::vector<T> &fill(Function function, std::vector<T> &list) const {
        list.resize(detail::result<size_t>(function, handle_, nullptr, size_t(0)));
        if (!list.empty()) detail::result<size_t>(function, handle_, list.data(), list.size());
        return list;
    }

    KinerigCharacter *handle_;
};

class Instance : public detail::Owner<KinerigInstance, kinerig_instance_free>, public Character {
public:
    explicit Instance(const Rig &rig)
        : Owner(kinerig_instance_new, rig.get()),
          Character(detail::result<KinerigCharacter *>(kinerig_instance_character, get())),
          stages_(rig.info().stages) {}

    void evaluate(float dt, Span<const Transform> pose = {}) {
        check(kinerig_instance_evaluate(get(), dt, pose.data(), pose.size()));
    }
    void evaluate(Stages stages, float dt, Span<const Transform> pose = {}) {
        check(kinerig_instance_evaluate_stages(get(), stages.first, stages.end, dt, pose.data(), pose.size()));
    }
    void evaluate(const Frame &frame) {
        check(kinerig_instance_evaluate_on(get(), frame.ground, frame.stages.first, frame.end(stages_), frame.dt,
                                           frame.pose.data(), frame.pose.size()));
    }
    void warm_up(float seconds, Span<const Transform> pose = {}) {
        check(kinerig_instance_warm_up(get(), seconds, pose.data(), pose.size()));
    }
    void warm_up(const KinerigGround &ground, float seconds, Span<const Transform> pose = {}) {
        check(kinerig_instance_warm_up_on(get(), &ground, seconds, pose.data(), pose.size()));
    }
    void reload(const Rig &rig) {
        check(kinerig_instance_reload(get(), rig.get()));
        stages_ = rig.info().stages;
    }

private:
    size_t stages_;
};

class Crowd : public detail::Owner<KinerigCrowd, kinerig_crowd_free> {
public:
    // With one thread, which is the caller's, Kinerig starts none.
    Crowd(const Rig &rig, size_t count, size_t threads = 1)
        : Owner(kinerig_crowd_new, rig.get(), count, threads), size_(count), stages_(rig.info().stages) {}

    size_t size() const { return size_; }
    Character operator[](size_t index) {
        return Character(detail::result<KinerigCharacter *>(kinerig_crowd_character, get(), index));
    }
    void resize(size_t count) {
        check(kinerig_crowd_resize(get(), count));
        size_ = count;
    }
    void swap(size_t a, size_t b) { check(kinerig_crowd_swap(get(), a, b)); }
    void shift_origin(float x, float y, float z) { check(kinerig_crowd_shift_origin(get(), x, y, z)); }

    void evaluate(float dt, Span<const Transform> poses = {}) {
        check(kinerig_crowd_evaluate(get(), dt, poses.data(), poses.size()));
    }
    void evaluate(Stages stages, Span<const float> time_steps, Span<const Transform> poses = {}) {
        check(kinerig_crowd_evaluate_stages(get(), stages.first, stages.end, time_steps.data(), time_steps.size(),
                                            poses.data(), poses.size()));
    }
    void evaluate(const Frame &frame) {
        check(kinerig_crowd_evaluate_on(get(), frame.ground, frame.stages.first, frame.end(stages_), frame.steps(),
                                        frame.step_count(), frame.pose.data(), frame.pose.size()));
    }
    void evaluate_into(const Frame &frame, const Palette &palette, Matrices out) {
        check(kinerig_crowd_evaluate_into(get(), frame.ground, frame.stages.first, frame.end(stages_), frame.steps(),
                                          frame.step_count(), frame.pose.data(), frame.pose.size(), palette.get(),
                                          out.layout, out.floats.data(), out.floats.size()));
    }
    void matrices(const Palette &palette, Matrices out) {
        check(kinerig_crowd_matrices(get(), palette.get(), out.layout, out.floats.data(), out.floats.size()));
    }
    void warm_up(float seconds, Span<const Transform> poses = {}) {
        check(kinerig_crowd_warm_up(get(), seconds, poses.data(), poses.size()));
    }
    void warm_up(const KinerigGround &ground, float seconds, Span<const Transform> poses = {}) {
        check(kinerig_crowd_warm_up_on(get(), &ground, seconds, poses.data(), poses.size()));
    }
    void reload(const Rig &rig) {
        check(kinerig_crowd_reload(get(), rig.get()));
        stages_ = rig.info().stages;
    }

private:
    friend class Jobs;
    size_t size_, stages_;
};

// A crowd's frame in parts. After `prepare`, run each once, on any threads. Until then the crowd may not be used, and
// the frame's arrays and ground, the palette and the matrices must stay.
class Jobs : public detail::Owner<KinerigJobs, kinerig_jobs_free> {
public:
    Jobs(Crowd &crowd, size_t count) : Owner(kinerig_jobs_new, crowd.get(), count), size_(count) {}

    size_t size() const { return size_; }
    void prepare(Crowd &crowd, const Frame &frame) { prepare(crowd, frame, nullptr, {{}, KINERIG_LAYOUT_COLUMNS}); }
    void prepare(Crowd &crowd, const Frame &frame, const Palette &palette, Matrices out) {
        prepare(crowd, frame, palette.get(), out);
    }
    void run(size_t index) const { check(kinerig_jobs_run(get(), index)); }

private:
    void prepare(Crowd &crowd, const Frame &frame, const KinerigPalette *palette, Matrices out) {
        check(kinerig_jobs_prepare(get(), crowd.get(), frame.ground, frame.stages.first, frame.end(crowd.stages_),
                                   frame.steps(), frame.step_count(), frame.pose.data(), frame.pose.size(), palette,
                                   out.layout, out.floats.data(), out.floats.size()));
    }

    size_t size_;
};

class Listener : public detail::Owner<KinerigListener, kinerig_listener_free> {
public:
    explicit Listener(uint32_t sample_rate, size_t channels = 1) : Owner(kinerig_listener_new, sample_rate, channels) {}

    KinerigVoice hear(Span<const float> samples) {
        return detail::result<KinerigVoice>(kinerig_listener_hear, get(), samples.data(), samples.size());
    }
};

// `inverse_bind` and `out` have a matrix for each of `joints`.
inline void skinning_matrices(Span<const Matrix> model_pose, Span<const uint32_t> joints, const Matrix *inverse_bind,
                              Matrix *out) {
    check(kinerig_skinning_matrices(model_pose.data(), model_pose.size(), joints.data(), inverse_bind, out,
                                    joints.size()));
}

}  // namespace kinerig

#endif
