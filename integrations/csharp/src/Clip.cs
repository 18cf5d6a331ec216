using System;
using System.Collections.Generic;
using System.Linq;

namespace Kinerig
{
    /// <summary>What a track animates.</summary>
    public enum TrackTarget
    {
        /// <summary>A joint's translation.</summary>
        Translation,
        /// <summary>A joint's rotation.</summary>
        Rotation,
        /// <summary>A joint's scale.</summary>
        Scale,
        /// <summary>A morph's weight.</summary>
        Morph,
        /// <summary>A named number that travels with the pose.</summary>
        Curve,
    }

    /// <summary>How a track goes from key to key, as in glTF.</summary>
    public enum Interpolation
    {
        /// <summary>It holds each key.</summary>
        Step,
        /// <summary>On a straight line, or the shortest arc.</summary>
        Linear,
        /// <summary>Each key holds three values: in-tangent, value, out-tangent.</summary>
        Cubic,
    }

    /// <summary>The keys of one channel, in the host's conventions. Times are seconds, and never fall.</summary>
    public sealed class Track
    {
        private readonly TrackTarget target;
        private readonly int index;
        private readonly string? curve;
        private readonly float[] times;
        private readonly float[] values;
        private readonly Interpolation interpolation;

        /// <summary>A track of the joint or morph at an index. The values are the keys' components in turn.</summary>
        public Track(
            TrackTarget target, int index, ReadOnlySpan<float> times, ReadOnlySpan<float> values,
            Interpolation interpolation = Interpolation.Linear)
        {
            this.target = target;
            this.index = index;
            this.times = times.ToArray();
            this.values = values.ToArray();
            this.interpolation = interpolation;
        }

        /// <summary>A track of a curve.</summary>
        public Track(
            string curve, ReadOnlySpan<float> times, ReadOnlySpan<float> values,
            Interpolation interpolation = Interpolation.Linear)
            : this(TrackTarget.Curve, 0, times, values, interpolation) => this.curve = curve;

        internal unsafe NativeTrack CopyTo(Arena arena) => new NativeTrack
        {
            Target = target,
            Interpolation = interpolation,
            Index = (nuint)index,
            Curve = arena.Text(curve),
            Times = arena.Copy<float>(times),
            KeyCount = (nuint)times.Length,
            Values = arena.Copy<float>(values),
            ValueCount = (nuint)values.Length,
        };
    }

    /// <summary>A named set of tracks for the host's skeleton.</summary>
    public sealed class Clip
    {
        private readonly Track[] tracks;

        /// <summary>Puts one together.</summary>
        public Clip(string name, IEnumerable<Track> tracks)
        {
            Name = name;
            this.tracks = tracks.ToArray();
        }

        /// <summary>The name that a rig plays it by.</summary>
        public string Name { get; }

        internal static unsafe NativeClip* CopyTo(Arena arena, IReadOnlyList<Clip> clips)
        {
            NativeClip* copies = arena.Allocate<NativeClip>(clips.Count);
            for (int index = 0; index < clips.Count; index++)
            {
                Track[] tracks = clips[index].tracks;
                copies[index] = new NativeClip
                {
                    Name = arena.Text(clips[index].Name),
                    Tracks = arena.Copy<NativeTrack>(Array.ConvertAll(tracks, track => track.CopyTo(arena))),
                    TrackCount = (nuint)tracks.Length,
                };
            }
            return copies;
        }
    }
}
