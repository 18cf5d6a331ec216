using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;

namespace Kinerig
{
    /// <summary>An input or an output of a host's operator.</summary>
    public readonly struct Port
    {
        /// <summary>Describes one.</summary>
        public Port(string name, DataType type, string? fallback = null)
        {
            Name = name;
            Type = type;
            Fallback = fallback;
        }

        /// <summary>Its name in rig files.</summary>
        public string Name { get; }

        /// <summary>The type of its value.</summary>
        public DataType Type { get; }

        /// <summary>
        /// For an input, the expression that stands in when it is left out. It is null if it may not be.
        /// </summary>
        public string? Fallback { get; }

        internal int Floats => Type switch { DataType.Vec3 => 3, DataType.Quat => 4, _ => 1 };
    }

    /// <summary>
    /// Runs an operator for one character, on any of a crowd's threads. Values are floats in the order of the ports.
    /// The state is what the last frame left: zeros at first, after a teleport and when the stage resumes.
    /// </summary>
    public delegate void OperatorFunction(float dt, ReadOnlySpan<float> inputs, Span<float> state, Span<float> outputs);

    /// <summary>
    /// A host's operator. Options, rigs and characters keep it alive, and the library has only a weak handle.
    /// </summary>
    internal sealed unsafe class HostOperator
    {
        private static readonly EvaluateCallback EvaluateDelegate = Evaluate;

        private readonly OperatorFunction function;
        private readonly int inputFloats;
        private readonly int stateFloats;
        private readonly int outputFloats;
        private GCHandle self;

        public HostOperator(
            NativeHandle options, string name, IReadOnlyList<Port> inputs, IReadOnlyList<Port> outputs, int stateSize,
            OperatorFunction function)
        {
            this.function = function ?? throw new ArgumentNullException(nameof(function));
            inputFloats = inputs.Sum(port => port.Floats);
            stateFloats = stateSize;
            outputFloats = outputs.Sum(port => port.Floats);
            self = GCHandle.Alloc(this, GCHandleType.Weak);
            using var arena = new Arena();
            var definition = new NativeOperator
            {
                Name = arena.Text(name),
                Inputs = Copy(arena, inputs),
                InputCount = (nuint)inputs.Count,
                Outputs = Copy(arena, outputs),
                OutputCount = (nuint)outputs.Count,
                StateSize = (nuint)stateSize,
                Evaluate = Marshal.GetFunctionPointerForDelegate(EvaluateDelegate),
                User = GCHandle.ToIntPtr(self),
            };
            Native.kinerig_options_add_operator(options, &definition).Check();
        }

        ~HostOperator()
        {
            if (self.IsAllocated)
            {
                self.Free();
            }
        }

        public CallbackFailure Failure { get; } = new CallbackFailure();

        private static NativePort* Copy(Arena arena, IReadOnlyList<Port> ports)
        {
            NativePort* copies = arena.Allocate<NativePort>(ports.Count);
            for (int index = 0; index < ports.Count; index++)
            {
                copies[index] = new NativePort
                {
                    Name = arena.Text(ports[index].Name),
                    ValueType = ports[index].Type,
                    Fallback = arena.Text(ports[index].Fallback),
                };
            }
            return copies;
        }

        [MonoPInvokeCallback(typeof(EvaluateCallback))]
        private static void Evaluate(IntPtr user, float dt, float* inputs, float* state, float* outputs)
        {
            var host = (HostOperator)GCHandle.FromIntPtr(user).Target;
            try
            {
                host.function(
                    dt, new ReadOnlySpan<float>(inputs, host.inputFloats), new Span<float>(state, host.stateFloats),
                    new Span<float>(outputs, host.outputFloats));
            }
            catch (Exception exception)
            {
                host.Failure.Keep(exception);
            }
        }
    }
}
