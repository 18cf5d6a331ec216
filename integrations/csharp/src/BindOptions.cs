using System;
using System.Collections.Generic;

namespace Kinerig
{
    /// <summary>Conventions, files, clips, operators and limits to bind a rig with.</summary>
    public sealed unsafe class BindOptions : NativeObject
    {
        private static readonly ReadIncludeCallback ReadDelegate = Read;

        /// <summary>The bind that this thread is in. The library reads files only then, and on that thread.</summary>
        [ThreadStatic]
        private static Reading? current;

        private readonly List<HostOperator> operators = new List<HostOperator>();
        private Conventions conventions = Conventions.Gltf;
        private Func<string, byte[]?>? readFile;
        private bool isRecordable;

        /// <summary>The defaults: glTF's conventions, built-in operators, and only <c>kinerig:</c> files.</summary>
        public BindOptions() : base(Create(), Native.kinerig_options_free)
        {
        }

        /// <summary>The host's unit and axes.</summary>
        public Conventions Conventions
        {
            get => conventions;
            set
            {
                byte isLeftHanded = Convert.ToByte(value.IsLeftHanded);
                Native.kinerig_options_set_conventions(
                    Handle, value.Unit, (uint)value.Up, (uint)value.Forward, isLeftHanded).Check();
                conventions = value;
            }
        }

        /// <summary>
        /// Gives the bytes of an include, a take or a motion database, or null if there is none. The path is joined to
        /// the folder of the file that names it.
        /// </summary>
        public Func<string, byte[]?>? ReadFile
        {
            get => readFile;
            set
            {
                Native.kinerig_options_set_includes(Handle, ReadDelegate, IntPtr.Zero).Check();
                readFile = value;
            }
        }

        /// <summary>
        /// Whether rigs keep a copy of their text, files and clips, so that their characters can record.
        /// </summary>
        public bool IsRecordable
        {
            get => isRecordable;
            set
            {
                Native.kinerig_options_set_recordable(Handle, Convert.ToByte(value)).Check();
                isRecordable = value;
            }
        }

        internal HostOperator[] Operators => operators.ToArray();

        /// <summary>Sets the model's own clips, which a rig finds by name.</summary>
        public void SetClips(IReadOnlyList<Clip> clips)
        {
            using var arena = new Arena();
            Native.kinerig_options_set_clips(Handle, Clip.CopyTo(arena, clips), (nuint)clips.Count).Check();
        }

        /// <summary>Adds an output for an expression such as "wrist.roll", named by that text.</summary>
        public void Watch(string expression)
        {
            using var arena = new Arena();
            Native.kinerig_options_watch(Handle, arena.Text(expression)).Check();
        }

        /// <summary>Changes a bound on a rig's size, by the name that the error for exceeding it gives.</summary>
        public void SetLimit(string name, long value)
        {
            using var arena = new Arena();
            Native.kinerig_options_set_limit(Handle, arena.Text(name), checked((nuint)value)).Check();
        }

        /// <summary>
        /// Lets rigs use an operator of the host's. Each character has <paramref name="stateSize"/> floats for it.
        /// </summary>
        public void AddOperator(
            string name, IReadOnlyList<Port> inputs, IReadOnlyList<Port> outputs, int stateSize,
            OperatorFunction function) =>
            operators.Add(new HostOperator(Handle, name, inputs, outputs, stateSize, function));

        /// <summary>
        /// Serves files while <paramref name="bind"/> runs, and throws what that or a reader fails with.
        /// </summary>
        internal static void WhileReading(BindOptions? options, Func<Status> bind)
        {
            Reading? outer = current;
            using var arena = new Arena();
            var reading = new Reading(options?.readFile, arena);
            current = reading;
            try
            {
                Status status = bind();
                CallbackFailure.Throw(status == Status.Ok ? null : reading.Failure.Take());
                status.Check();
            }
            finally
            {
                current = outer;
            }
        }

        private static IntPtr Create()
        {
            Native.kinerig_options_new(out IntPtr options).Check();
            return options;
        }

        [MonoPInvokeCallback(typeof(ReadIncludeCallback))]
        private static byte Read(IntPtr user, byte* path, byte** text, nuint* length)
        {
            Reading reading = current!;
            try
            {
                byte[]? bytes = reading.ReadFile?.Invoke(Arena.Read(path));
                if (bytes != null)
                {
                    *text = reading.Arena.Copy<byte>(bytes);
                    *length = (nuint)bytes.Length;
                    return 1;
                }
            }
            catch (Exception exception)
            {
                reading.Failure.Keep(exception);
            }
            return 0;
        }

        private sealed class Reading
        {
            public Reading(Func<string, byte[]?>? readFile, Arena arena)
            {
                ReadFile = readFile;
                Arena = arena;
            }

            public Func<string, byte[]?>? ReadFile { get; }

            public Arena Arena { get; }

            public CallbackFailure Failure { get; } = new CallbackFailure();
        }
    }
}
