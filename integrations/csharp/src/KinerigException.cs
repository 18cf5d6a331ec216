using System;

namespace Kinerig
{
    /// <summary>How a call went.</summary>
    public enum Status
    {
        /// <summary>It worked.</summary>
        Ok,
        /// <summary>Something that the call needs is null.</summary>
        NullPointer,
        /// <summary>A span does not have the length that the rig needs.</summary>
        WrongLength,
        /// <summary>A value does not have the type of its input or output.</summary>
        WrongType,
        /// <summary>There is nothing with this name, id or index.</summary>
        NotFound,
        /// <summary>Some other argument makes no sense.</summary>
        InvalidArgument,
        /// <summary>A rig, skeleton, operator or snapshot is refused. The message lists every problem.</summary>
        BadData,
        /// <summary>A bug in Kinerig.</summary>
        Internal,
    }

    /// <summary>The library has refused a call, which has then changed nothing.</summary>
    public sealed class KinerigException : Exception
    {
        internal KinerigException(Status status, string message) : base(message) => Status = status;

        /// <summary>The kind of failure.</summary>
        public Status Status { get; }
    }

    internal static class StatusExtensions
    {
        public static unsafe void Check(this Status status)
        {
            if (status != Status.Ok)
            {
                throw new KinerigException(status, Arena.Read(Native.kinerig_last_error()));
            }
        }
    }
}
