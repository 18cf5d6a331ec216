using System.Collections.Generic;
using System.Numerics;

namespace Kinerig
{
    /// <summary>The type of a value, as rig files name it.</summary>
    public enum DataType
    {
        /// <summary>One float.</summary>
        [System.Diagnostics.CodeAnalysis.SuppressMessage("Naming", "CA1720", Justification = "Rig files call it so.")]
        Float,
        /// <summary>One float, 0 or 1.</summary>
        Bool,
        /// <summary>Three floats.</summary>
        Vec3,
        /// <summary>Four floats.</summary>
        Quat,
    }

    /// <summary>What an input is for.</summary>
    public enum InputKind
    {
        /// <summary>A value that is used as it is.</summary>
        Plain,
        /// <summary>A point of the world, in the host's unit and axes.</summary>
        Position,
        /// <summary>A vector of the world, in the host's unit and axes.</summary>
        Direction,
        /// <summary>A rotation of the world, in the host's axes.</summary>
        Rotation,
        /// <summary>A bool that goes back to false after one frame.</summary>
        Trigger,
        /// <summary>The number of one of its options.</summary>
        Choice,
        /// <summary>A number that the host's clip carries beside its pose.</summary>
        Curve,
        /// <summary>Clips or a take.</summary>
        Asset,
    }

    /// <summary>What sets an input. It stays good across reloads while an input of that name remains.</summary>
    public readonly struct InputId
    {
        internal InputId(ulong value) => Value = value;

        internal ulong Value { get; }
    }

    /// <summary>What reads an output. It stays good across reloads while an output of that name remains.</summary>
    public readonly struct OutputId
    {
        internal OutputId(ulong value) => Value = value;

        internal ulong Value { get; }
    }

    /// <summary>One input or clip curve of a rig.</summary>
    public sealed class InputInfo
    {
        internal unsafe InputInfo(in NativeInputInfo info, string[] options)
        {
            Name = Arena.Read(info.Name);
            Id = new InputId(info.Handle);
            Kind = info.Kind;
            Type = info.ValueType;
            Default = info.DefaultValue;
            Options = options;
        }

        /// <summary>Its name.</summary>
        public string Name { get; }

        /// <summary>What sets it.</summary>
        public InputId Id { get; }

        /// <summary>What it is for.</summary>
        public InputKind Kind { get; }

        /// <summary>The type of its value.</summary>
        public DataType Type { get; }

        /// <summary>Its value until it is set. The floats beyond its type's are 0.</summary>
        public Vector4 Default { get; }

        /// <summary>The names of a choice's options.</summary>
        public IReadOnlyList<string> Options { get; }
    }

    /// <summary>One output or watched expression of a rig.</summary>
    public sealed class OutputInfo
    {
        internal unsafe OutputInfo(in NativeOutputInfo info)
        {
            Name = Arena.Read(info.Name);
            Id = new OutputId(info.Handle);
            Type = info.ValueType;
        }

        /// <summary>Its name.</summary>
        public string Name { get; }

        /// <summary>What reads it.</summary>
        public OutputId Id { get; }

        /// <summary>The type of its value.</summary>
        public DataType Type { get; }
    }
}
