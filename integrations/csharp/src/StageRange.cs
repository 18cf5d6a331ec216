using System;

namespace Kinerig
{
    /// <summary>A range of a rig's stages, as the library takes it.</summary>
    internal readonly struct StageRange
    {
        public StageRange(Range? stages, Rig rig)
        {
            int count = rig.Stages.Count;
            First = (nuint)(stages?.Start.GetOffset(count) ?? 0);
            End = (nuint)(stages?.End.GetOffset(count) ?? count);
        }

        public nuint First { get; }

        public nuint End { get; }
    }
}
