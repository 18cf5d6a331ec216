using System;

namespace Kinerig
{
    /// <summary>What a listener hears. Each lies within 0…1.</summary>
    public readonly struct Voice
    {
        /// <summary>How loud it is.</summary>
        public float Loudness { get; }

        /// <summary>The share of joy.</summary>
        public float Joy { get; }

        /// <summary>The share of anger.</summary>
        public float Anger { get; }

        /// <summary>The share of sorrow.</summary>
        public float Sorrow { get; }

        /// <summary>The share of calm.</summary>
        public float Calm { get; }

        /// <summary>How excited it is.</summary>
        public float Excitement { get; }
    }

    /// <summary>Hears a voice as it plays, and tells its loudness and emotion.</summary>
    public sealed unsafe class Listener : NativeObject
    {
        /// <summary>For audio of this many samples a second, and channels.</summary>
        public Listener(int sampleRate, int channels) : base(Create(sampleRate, channels), Native.kinerig_listener_free)
        {
        }

        /// <summary>Takes interleaved samples within -1…1, and tells what it has heard so far.</summary>
        public Voice Hear(ReadOnlySpan<float> samples)
        {
            Voice voice;
            fixed (float* floats = samples)
            {
                Native.kinerig_listener_hear(Handle, floats, (nuint)samples.Length, &voice).Check();
            }
            return voice;
        }

        private static IntPtr Create(int sampleRate, int channels)
        {
            Native.kinerig_listener_new((uint)sampleRate, (nuint)channels, out IntPtr listener).Check();
            return listener;
        }
    }
}
