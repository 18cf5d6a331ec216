namespace Kinerig
{
    /// <summary>A direction along a coordinate axis.</summary>
    public enum Axis
    {
        /// <summary>+X.</summary>
        X,
        /// <summary>+Y.</summary>
        Y,
        /// <summary>+Z.</summary>
        Z,
        /// <summary>−X.</summary>
        NegativeX,
        /// <summary>−Y.</summary>
        NegativeY,
        /// <summary>−Z.</summary>
        NegativeZ,
    }

    /// <summary>The host's unit and axes, in which poses, the root and points of the world are given.</summary>
    public readonly struct Conventions
    {
        /// <summary>States them.</summary>
        public Conventions(float unit, Axis up, Axis forward, bool isLeftHanded)
        {
            Unit = unit;
            Up = up;
            Forward = forward;
            IsLeftHanded = isLeftHanded;
        }

        /// <summary>Metres, +Y up, facing +Z, right-handed. These are the default.</summary>
        public static Conventions Gltf => new Conventions(1, Axis.Y, Axis.Z, false);

        /// <summary>Metres, +Y up, facing +Z, left-handed: glTF with X mirrored.</summary>
        public static Conventions Unity => new Conventions(1, Axis.Y, Axis.Z, true);

        /// <summary>Metres in one unit of length.</summary>
        public float Unit { get; }

        /// <summary>The axis that points up.</summary>
        public Axis Up { get; }

        /// <summary>The way that characters face.</summary>
        public Axis Forward { get; }

        /// <summary>Whether the axes are left-handed.</summary>
        public bool IsLeftHanded { get; }
    }
}
