using System;
using System.Numerics;
using System.Runtime.InteropServices;

namespace Kinerig
{
    /// <summary>The functions of kinerig.h, in its order. A test holds them to it. A C bool is a byte.</summary>
    internal static unsafe class Native
    {
#if KINERIG_STATIC
        private const string Name = "__Internal";
#else
        private const string Name = "kinerig_c";
#endif

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_set_allocator(NativeAllocator* allocator);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_input(
            IntPtr character, ulong input, float* value, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_bool(IntPtr character, ulong input, byte value);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_morphs(IntPtr character, float* weights, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_root(IntPtr character, JointTransform* root);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_teleport(IntPtr character, JointTransform* root);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_shift_origin(IntPtr character, float x, float y, float z);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_asleep(IntPtr character, byte asleep);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_update_interval(IntPtr character, uint frames, nuint phase);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_reset(IntPtr character);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_seed(IntPtr character, ulong seed);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_lod(IntPtr character, uint lod);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_stage_weight(IntPtr character, nuint stage, float weight);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_time(IntPtr character, double* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_non_finite_inputs(IntPtr character, ulong* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_root(IntPtr character, JointTransform* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_root_motion(IntPtr character, JointTransform* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_local_pose(
            IntPtr character, JointTransform* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_model_pose(IntPtr character, Matrix4x4* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_morphs(IntPtr character, float* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_output(
            IntPtr character, ulong output, float* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_events(IntPtr character, bool* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_timed_events(
            IntPtr character, TimedEvent* result, nuint capacity, nuint* count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_snapshot(IntPtr character, byte* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_restore(IntPtr character, byte* snapshot, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_record(IntPtr character, nuint bytes);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_recording(
            IntPtr character, byte* model, TakeBytesCallback take, IntPtr user);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_skinning_matrices(
            Matrix4x4* modelPose, nuint jointCount, uint* joints, Matrix4x4* inverseBind, Matrix4x4* result,
            nuint boneCount);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_set_clips(NativeHandle options, NativeClip* clips, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_prepare_clips(
            NativeHandle rig, ulong input, NativeClip* clips, nuint count, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_asset_free(IntPtr asset);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_set_asset(IntPtr character, ulong input, NativeHandle asset);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_states(IntPtr character, bool* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_colliders(
            IntPtr character, ColliderShape* result, nuint capacity, nuint* count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_cooked_open(
            byte* file, IntPtr bytes, nuint length, ReleaseCallback release, IntPtr user, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_cooked_free(IntPtr cooked);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_bind_cooked(
            NativeHandle cooked, NativeSkeleton* skeleton, NativeHandle options, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_prepare_cooked(
            NativeHandle rig, ulong input, NativeHandle set, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_new(NativeHandle rig, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_instance_free(IntPtr instance);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_character(NativeHandle instance, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_evaluate(
            NativeHandle instance, float dt, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_evaluate_stages(
            NativeHandle instance, nuint first, nuint end, float dt, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_warm_up(
            NativeHandle instance, float seconds, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_reload(NativeHandle instance, NativeHandle rig);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_new(
            NativeHandle rig, nuint count, nuint threads, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_crowd_free(IntPtr crowd);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_resize(NativeHandle crowd, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_swap(NativeHandle crowd, nuint a, nuint b);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_character(NativeHandle crowd, nuint index, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_evaluate(
            NativeHandle crowd, float dt, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_evaluate_stages(
            NativeHandle crowd, nuint first, nuint end, float* dt, nuint dtCount, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_warm_up(
            NativeHandle crowd, float seconds, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_reload(NativeHandle crowd, NativeHandle rig);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_shift_origin(NativeHandle crowd, float x, float y, float z);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_evaluate_on(
            NativeHandle instance, NativeGround* ground, nuint first, nuint end, float dt, JointTransform* pose,
            nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_instance_warm_up_on(
            NativeHandle instance, NativeGround* ground, float seconds, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_evaluate_on(
            NativeHandle crowd, NativeGround* ground, nuint first, nuint end, float* dt, nuint dtCount,
            JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_warm_up_on(
            NativeHandle crowd, NativeGround* ground, float seconds, JointTransform* pose, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_input_info(NativeHandle rig, nuint index, NativeInputInfo* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_input_option(
            NativeHandle rig, nuint index, nuint option, byte** result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_output_info(NativeHandle rig, nuint index, NativeOutputInfo* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_jobs_new(NativeHandle crowd, nuint count, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_jobs_free(IntPtr jobs);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_jobs_prepare(
            NativeHandle jobs, NativeHandle crowd, NativeGround* ground, nuint first, nuint end, float* dt,
            nuint dtCount, JointTransform* pose, nuint poseCount, NativeHandle palette, uint layout, float* result,
            nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_jobs_run(NativeHandle jobs, nuint index);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_palette_new_model(NativeHandle rig, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_palette_new_skinning(
            NativeHandle rig, uint* joints, Matrix4x4* inverseBind, nuint boneCount, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_palette_free(IntPtr palette);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_matrices(
            IntPtr character, NativeHandle palette, uint layout, float* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_joint_in_model(
            IntPtr character, nuint joint, Matrix4x4* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_joint_in_world(
            IntPtr character, nuint joint, Matrix4x4* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_matrices(
            NativeHandle crowd, NativeHandle palette, uint layout, float* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_crowd_evaluate_into(
            NativeHandle crowd, NativeGround* ground, nuint first, nuint end, float* dt, nuint dtCount,
            JointTransform* pose, nuint poseCount, NativeHandle palette, uint layout, float* result, nuint count);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_add_operator(NativeHandle options, NativeOperator* definition);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_new(out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_options_free(IntPtr options);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_set_conventions(
            NativeHandle options, float unit, uint up, uint forward, byte leftHanded);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_set_includes(
            NativeHandle options, ReadIncludeCallback read, IntPtr user);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_watch(NativeHandle options, byte* expression);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_set_recordable(NativeHandle options, byte recordable);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_options_set_limit(NativeHandle options, byte* name, nuint value);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_bind(
            byte* file, byte* xml, nuint length, NativeSkeleton* skeleton, NativeHandle options, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_rig_free(IntPtr rig);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_info(NativeHandle rig, NativeRigInfo* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_joint(NativeHandle rig, nuint index, NativeJoint* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_name(NativeHandle rig, uint kind, nuint index, byte** result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_index(NativeHandle rig, uint kind, byte* name, nuint* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_input(NativeHandle rig, byte* name, ulong* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_curve(NativeHandle rig, byte* name, ulong* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_output(NativeHandle rig, byte* name, ulong* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_saved_state_new(IntPtr character, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_saved_state_free(IntPtr state);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_save_into(IntPtr character, NativeHandle state);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_character_roll_back(IntPtr character, NativeHandle state);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_rig_prepare_take(
            NativeHandle rig, ulong input, byte* name, byte* json, nuint length, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_listener_new(uint sampleRate, nuint channels, out IntPtr result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern void kinerig_listener_free(IntPtr listener);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern Status kinerig_listener_hear(
            NativeHandle listener, float* samples, nuint count, Voice* result);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern byte* kinerig_last_error();

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        internal static extern byte* kinerig_version();
    }
}
