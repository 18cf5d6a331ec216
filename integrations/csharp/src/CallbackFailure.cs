using System;
using System.Runtime.ExceptionServices;
using System.Threading;

namespace Kinerig
{
    /// <summary>
    /// Holds a callback's first exception until the library has returned, since none may pass through it.
    /// </summary>
    internal sealed class CallbackFailure
    {
        private Exception? first;

        public void Keep(Exception exception) => Interlocked.CompareExchange(ref first, exception, null);

        public Exception? Take() => Volatile.Read(ref first) == null ? null : Interlocked.Exchange(ref first, null);

        public static void Throw(Exception? exception)
        {
            if (exception != null)
            {
                ExceptionDispatchInfo.Capture(exception).Throw();
            }
        }
    }
}
