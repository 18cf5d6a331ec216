using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Numerics;
using System.Reflection;

namespace Kinerig.Tests
{
    /// <summary>Runs each public method of each class whose name ends in "Tests".</summary>
    internal static class Program
    {
        /// <summary>The top of the checkout.</summary>
        public static string Top { get; private set; } = "";

        /// <summary>The folder of the files that `kinerig` has made for the tests.</summary>
        public static string Made { get; private set; } = "";

        public static string Read(string path) => File.ReadAllText(Path.Combine(Top, path));

        public static Cooked OpenCooked(string name) => Cooked.Open(name, File.ReadAllBytes(Path.Combine(Made, name)));

        private static int Main(string[] arguments)
        {
            (Top, Made) = (arguments[0], arguments[1]);
            if (arguments.Contains("--allocator"))
            {
                return Run(typeof(HostAllocator).GetMethod(nameof(HostAllocator.ServesAllButFrames))) ? 0 : 1;
            }
            IEnumerable<MethodInfo> tests = typeof(Program).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static));
            bool[] results = tests.Select(Run).ToArray();
            return results.Length > 0 && results.All(hasPassed => hasPassed) ? 0 : 1;
        }

        private static bool Run(MethodInfo test)
        {
            try
            {
                test.Invoke(null, null);
                Console.WriteLine($"ok {test.Name}");
                return true;
            }
            catch (TargetInvocationException failure)
            {
                Console.WriteLine($"FAILED {test.Name}: {failure.InnerException}");
                return false;
            }
        }
    }

    internal static class Check
    {
        public static void That(bool isTrue, string what)
        {
            if (!isTrue)
            {
                throw new InvalidDataException(what);
            }
        }

        public static void Equal<T>(T found, T expected, string what) =>
            That(EqualityComparer<T>.Default.Equals(found, expected), $"{what} is {found}, not {expected}");

        public static void Near(Vector3 found, Vector3 expected, float tolerance, string what) =>
            That(Vector3.Distance(found, expected) <= tolerance, $"{what} is {found}, not {expected}");

        public static T Throws<T>(Action action) where T : Exception
        {
            try
            {
                action();
            }
            catch (T exception)
            {
                return exception;
            }
            throw new InvalidDataException($"there was no {typeof(T).Name}");
        }

        public static void Fails(Status status, Action action) =>
            Equal(Throws<KinerigException>(action).Status, status, "the status");
    }
}
