using System;
using System.Collections.Generic;
using System.Text;

namespace Kinerig
{
    /// <summary>A rig compiled for one skeleton. It never changes, so threads and characters share it.</summary>
    public sealed unsafe class Rig : NativeObject
    {
        private Rig(IntPtr pointer, BindOptions? options) : base(pointer, Native.kinerig_rig_free)
        {
            Operators = options?.Operators ?? Array.Empty<HostOperator>();
            NativeRigInfo info;
            Native.kinerig_rig_info(Handle, &info).Check();
            HostJointCount = (int)info.HostJoints;
            SnapshotSize = (int)info.SnapshotBytes;
            Warnings = Arena.Read(info.Warnings);
            Joints = List(info.Joints, ReadJoint);
            Inputs = List(info.Inputs, ReadInput);
            Outputs = List(info.Outputs, ReadOutput);
            Morphs = List(info.Morphs, index => ReadName(NameKind.Morph, index));
            Stages = List(info.Stages, index => ReadName(NameKind.Stage, index));
            Events = List(info.Events, index => ReadName(NameKind.Event, index));
            States = List(info.States, index => ReadName(NameKind.State, index));
        }

        /// <summary>How many transforms go in for each character.</summary>
        public int HostJointCount { get; }

        /// <summary>
        /// The host's joints in the host's order, then those that the rig adds. Poses come out in this order.
        /// </summary>
        public IReadOnlyList<SkeletonJoint> Joints { get; }

        /// <summary>The names of the host's morphs.</summary>
        public IReadOnlyList<string> Morphs { get; }

        /// <summary>The names of its stages, in the order in which they run.</summary>
        public IReadOnlyList<string> Stages { get; }

        /// <summary>Its inputs, and the clip curves that it reads.</summary>
        public IReadOnlyList<InputInfo> Inputs { get; }

        /// <summary>Its outputs, then the watched expressions.</summary>
        public IReadOnlyList<OutputInfo> Outputs { get; }

        /// <summary>The names of the events that it can fire.</summary>
        public IReadOnlyList<string> Events { get; }

        /// <summary>The names of the states and actions that can be active.</summary>
        public IReadOnlyList<string> States { get; }

        /// <summary>The bytes of a snapshot.</summary>
        public int SnapshotSize { get; }

        /// <summary>What binding found suspect, or "".</summary>
        public string Warnings { get; }

        internal HostOperator[] Operators { get; }

        /// <summary>Compiles rig XML. The file's name is for messages, and includes are found relative to it.</summary>
        public static Rig Bind(string file, string xml, Skeleton skeleton, BindOptions? options = null) =>
            Bind(file, Encoding.UTF8.GetBytes(xml), skeleton, options);

        /// <summary>Compiles the bytes of a file: XML in UTF-8, or a cooked rig, which it copies.</summary>
        public static Rig Bind(string file, ReadOnlySpan<byte> bytes, Skeleton skeleton, BindOptions? options = null)
        {
            using var arena = new Arena();
            byte* name = arena.Text(file);
            byte* text = arena.Copy(bytes);
            var length = (nuint)bytes.Length;
            NativeSkeleton* joints = (skeleton ?? throw new ArgumentNullException(nameof(skeleton))).CopyTo(arena);
            IntPtr rig = IntPtr.Zero;
            BindOptions.WhileReading(
                options, () => Native.kinerig_rig_bind(name, text, length, joints, Optional(options), out rig));
            return new Rig(rig, options);
        }

        /// <summary>
        /// Compiles a cooked rig. With no skeleton it takes the one that it was cooked for, in that one's conventions.
        /// </summary>
        public static Rig Bind(Cooked cooked, Skeleton? skeleton = null, BindOptions? options = null)
        {
            using var arena = new Arena();
            NativeHandle file = Required(cooked, nameof(cooked));
            NativeSkeleton* joints = skeleton == null ? null : skeleton.CopyTo(arena);
            IntPtr rig = IntPtr.Zero;
            BindOptions.WhileReading(
                options, () => Native.kinerig_rig_bind_cooked(file, joints, Optional(options), out rig));
            return new Rig(rig, options);
        }

        /// <summary>The id of an input. Like each look-up by name, do it once and not in a frame.</summary>
        public InputId Input(string name)
        {
            using var arena = new Arena();
            ulong id;
            Native.kinerig_rig_input(Handle, arena.Text(name), &id).Check();
            return new InputId(id);
        }

        /// <summary>The id by which the host sets a clip curve.</summary>
        public InputId Curve(string name)
        {
            using var arena = new Arena();
            ulong id;
            Native.kinerig_rig_curve(Handle, arena.Text(name), &id).Check();
            return new InputId(id);
        }

        /// <summary>The id of an output or a watched expression.</summary>
        public OutputId Output(string name)
        {
            using var arena = new Arena();
            ulong id;
            Native.kinerig_rig_output(Handle, arena.Text(name), &id).Check();
            return new OutputId(id);
        }

        /// <summary>
        /// The index of the first joint of this name. Unlike an id, an index may change in an edited rig.
        /// </summary>
        public int Joint(string name) => IndexOf(NameKind.Joint, name);

        /// <summary>The index of the first morph of this name.</summary>
        public int Morph(string name) => IndexOf(NameKind.Morph, name);

        /// <summary>The index of a stage.</summary>
        public int Stage(string name) => IndexOf(NameKind.Stage, name);

        /// <summary>The index of an event.</summary>
        public int Event(string name) => IndexOf(NameKind.Event, name);

        /// <summary>The index of a state or an action.</summary>
        public int State(string name) => IndexOf(NameKind.State, name);

        /// <summary>Compresses clips for an asset input. This is slow, and may be done on any thread.</summary>
        public Asset PrepareClips(InputId input, IReadOnlyList<Clip> clips)
        {
            using var arena = new Arena();
            NativeClip* copies = Clip.CopyTo(arena, clips);
            Native.kinerig_rig_prepare_clips(Handle, input.Value, copies, (nuint)clips.Count, out IntPtr asset).Check();
            return new Asset(asset);
        }

        /// <summary>Readies a cooked set of clips for an asset input. This is quick.</summary>
        public Asset PrepareCooked(InputId input, Cooked set)
        {
            Native.kinerig_rig_prepare_cooked(Handle, input.Value, Required(set, nameof(set)), out IntPtr asset)
                .Check();
            return new Asset(asset);
        }

        /// <summary>Readies the JSON of a take for an asset input. Its name is for messages.</summary>
        public Asset PrepareTake(InputId input, string name, string json)
        {
            using var arena = new Arena();
            byte[] bytes = Encoding.UTF8.GetBytes(json);
            byte* text = arena.Copy<byte>(bytes);
            Native.kinerig_rig_prepare_take(
                Handle, input.Value, arena.Text(name), text, (nuint)bytes.Length, out IntPtr asset).Check();
            return new Asset(asset);
        }

        private static T[] List<T>(nuint count, Func<nuint, T> read)
        {
            var items = new T[count];
            for (nuint index = 0; index < count; index++)
            {
                items[index] = read(index);
            }
            return items;
        }

        private int IndexOf(NameKind kind, string name)
        {
            using var arena = new Arena();
            nuint index;
            Native.kinerig_rig_index(Handle, (uint)kind, arena.Text(name), &index).Check();
            return (int)index;
        }

        private string ReadName(NameKind kind, nuint index)
        {
            byte* name;
            Native.kinerig_rig_name(Handle, (uint)kind, index, &name).Check();
            return Arena.Read(name);
        }

        private SkeletonJoint ReadJoint(nuint index)
        {
            NativeJoint joint;
            Native.kinerig_rig_joint(Handle, index, &joint).Check();
            return new SkeletonJoint(Arena.Read(joint.Name), joint.Parent, joint.Rest, joint.Compensated != 0);
        }

        private InputInfo ReadInput(nuint index)
        {
            NativeInputInfo info;
            Native.kinerig_rig_input_info(Handle, index, &info).Check();
            nuint options = info.Options;
            return new InputInfo(info, List(options, option => ReadOption(index, option)));
        }

        private string ReadOption(nuint input, nuint option)
        {
            byte* name;
            Native.kinerig_rig_input_option(Handle, input, option, &name).Check();
            return Arena.Read(name);
        }

        private OutputInfo ReadOutput(nuint index)
        {
            NativeOutputInfo info;
            Native.kinerig_rig_output_info(Handle, index, &info).Check();
            return new OutputInfo(info);
        }
    }

    /// <summary>
    /// Clips or a take, made ready for one asset input of one rig. Characters keep what they play of it.
    /// </summary>
    public sealed class Asset : NativeObject
    {
        internal Asset(IntPtr pointer) : base(pointer, Native.kinerig_asset_free)
        {
        }
    }
}
