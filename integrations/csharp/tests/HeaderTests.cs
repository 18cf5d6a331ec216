using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Numerics;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

namespace Kinerig.Tests
{
    /// <summary>Holds the declarations to kinerig.h, by spelling each C# type as C would.</summary>
    internal static class HeaderTests
    {
        private const BindingFlags All =
            BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance;

        private static readonly string Header = Regex.Replace(
            Program.Read("integrations/c/include/kinerig.h"), @"//.*|\bconst ", "");

        private static readonly Dictionary<string, Type> Renamed = new Dictionary<string, Type>
        {
            ["Transform"] = typeof(JointTransform),
            ["Matrix"] = typeof(Matrix4x4),
            ["Event"] = typeof(TimedEvent),
            ["Collider"] = typeof(ColliderShape),
            ["Type"] = typeof(DataType),
            ["Kind"] = typeof(NameKind),
            ["Target"] = typeof(TrackTarget),
            ["Layout"] = typeof(MatrixLayout),
            ["Shape"] = typeof(ShapeKind),
        };

        private static readonly Dictionary<string, Type[]> Primitives = new Dictionary<string, Type[]>
        {
            ["void"] = new[] { typeof(void) },
            ["bool"] = new[] { typeof(byte) },
            ["bool*"] = new[] { typeof(bool).MakePointerType() },
            ["char"] = new[] { typeof(byte) },
            ["uint8_t"] = new[] { typeof(byte) },
            ["int32_t"] = new[] { typeof(int) },
            ["uint32_t"] = new[] { typeof(uint), typeof(int) },
            ["uint64_t"] = new[] { typeof(ulong) },
            ["size_t"] = new[] { typeof(UIntPtr) },
            ["float"] = new[] { typeof(float) },
            ["double"] = new[] { typeof(double) },
            ["void*"] = new[] { typeof(IntPtr) },
        };

        /// <summary>Each is another function with fewer arguments, which the package calls with defaults.</summary>
        private static readonly Regex Shorthands =
            new Regex("^kinerig_(instance|crowd)_(evaluate|evaluate_stages|warm_up)$");

        public static void FunctionsAreTheHeaders()
        {
            Match[] functions = Regex.Matches(Header, @"(\w+ \*?)(kinerig_\w+)\(([^)]*)\);").ToArray();
            MethodInfo[] methods = typeof(Native).GetMethods(BindingFlags.NonPublic | BindingFlags.Static);
            string[] names = functions.Select(function => function.Groups[2].Value).ToArray();
            string[] declared = methods.Select(method => method.Name).ToArray();
            Check.Equal(
                string.Join(" ", names.Except(declared).Concat(declared.Except(names))), "", "what only one has");
            foreach (Match function in functions)
            {
                MethodInfo method = methods.Single(method => method.Name == function.Groups[2].Value);
                CheckSignature(method, function.Groups[1].Value, function.Groups[3].Value);
                Marshal.Prelink(method);
            }
        }

        public static void EachFunctionIsWrapped()
        {
            string[] files = Directory.GetFiles(Path.Combine(Program.Top, "integrations/csharp/src"), "*.cs");
            string source = string.Concat(files.Select(File.ReadAllText));
            foreach (MethodInfo method in typeof(Native).GetMethods(BindingFlags.NonPublic | BindingFlags.Static))
            {
                bool isUsed = Regex.IsMatch(source, $@"Native\.{method.Name}\b");
                Check.That(isUsed || Shorthands.IsMatch(method.Name), $"nothing calls {method.Name}");
            }
        }

        public static void StructsAreTheHeaders()
        {
            Match[] structs = Regex.Matches(Header, @"typedef struct \{([^}]*)\} (\w+);").ToArray();
            Check.That(structs.Length >= 18, "the header's structs are found");
            foreach (Match found in structs)
            {
                Type type = Counterpart(found.Groups[2].Value)!;
                string[] expected = Flatten(found.Groups[2].Value).ToArray();
                Type[] fields = Flatten(type).ToArray();
                Check.That(type.IsLayoutSequential && fields.Length == expected.Length, $"{type} has the fields");
                Check.That(expected.Zip(fields, Fits).All(fits => fits), $"{type} has the types");
                if (type.Name.StartsWith("Native", StringComparison.Ordinal))
                {
                    IEnumerable<string> names = Fields(found.Groups[1].Value).Select(field => Plain(field.Name));
                    IEnumerable<string> own = InstanceFields(type).Select(field => Plain(field.Name));
                    Check.That(names.SequenceEqual(own), $"{type} has the order");
                }
            }
        }

        public static void EnumsAreTheHeaders()
        {
            Match[] enums = Regex.Matches(Header, @"typedef enum \{([^}]*)\} Kinerig(\w+);").ToArray();
            Check.That(enums.Length >= 9, "the header's enums are found");
            foreach (Match found in enums)
            {
                Type type = Counterpart("Kinerig" + found.Groups[2].Value)!;
                Match[] items = Regex.Matches(found.Groups[1].Value, @"(\w+)(?: = (\d+))?,").ToArray();
                Check.Equal(Enum.GetNames(type).Length, items.Length, $"the count of {type}");
                for (int value = 0; value < items.Length; value++)
                {
                    string own = Plain("Kinerig" + found.Groups[2].Value + Enum.GetName(type, value));
                    Check.Equal(own, Plain(items[value].Groups[1].Value), $"{type} {value}");
                    Check.That(items[value].Groups[2].Value is "" || items[value].Groups[2].Value == $"{value}", own);
                }
            }
        }

        public static void CallbacksAreTheHeadersAndFitAheadOfTimeCompilers()
        {
            Match[] callbacks = Regex.Matches(Header, @"(\w+) \(\*(?:Kinerig(\w+)|(cast))\)\(([^)]*)\);").ToArray();
            Check.That(callbacks.Length >= 5, "the header's callbacks are found");
            Type[] types = typeof(Rig).Assembly.GetTypes();
            foreach (Match found in callbacks)
            {
                string name = Plain(found.Groups[2].Value + found.Groups[3].Value + "Callback");
                Type type = types.Single(type => Plain(type.Name) == name);
                CheckSignature(type.GetMethod("Invoke"), found.Groups[1].Value, found.Groups[4].Value);

                // Its one delegate is never collected, and calls a static method that is marked for IL2CPP.
                FieldInfo field = types.SelectMany(owner => owner.GetFields(All)).Single(own => own.FieldType == type);
                MethodInfo method = ((Delegate)field.GetValue(null)).Method;
                Type? marked = method.GetCustomAttribute<MonoPInvokeCallbackAttribute>()?.Type;
                Check.That(field.IsInitOnly && method.IsStatic && marked == type, $"{method} fits IL2CPP");
            }
        }

        public static void VersionsAgree() =>
            Check.Equal(typeof(Rig).Assembly.GetName().Version.ToString(3), Library.Version, "the package's version");

        private static string Plain(string name) => name.Replace("_", "").ToUpperInvariant();

        private static Type? Counterpart(string name)
        {
            string own = name["Kinerig".Length..];
            string[] names = { $"Native{own}", $"{own}Callback", own };
            IEnumerable<Type> types = names.Select(candidate => typeof(Rig).Assembly.GetType($"Kinerig.{candidate}"));
            return Renamed.GetValueOrDefault(own) ?? types.First(type => type != null);
        }

        private static void CheckSignature(MethodInfo method, string result, string parameters)
        {
            var expected =
                parameters == "void" ? new List<(string Type, string Name, int Count)>() : Fields(parameters);
            ParameterInfo[] own = method.GetParameters();
            Check.That(Fits(result.Replace(" ", ""), method.ReturnType), $"{method} has the result");
            Check.Equal(own.Length, expected.Count, $"the count of parameters of {method}");
            for (int index = 0; index < own.Length; index++)
            {
                (string type, string name, _) = expected[index];
                Check.That(Fits(type, own[index].ParameterType), $"`{name}` of {method} is a {type}");
                Check.Equal(Plain(own[index].Name), Plain(name == "out" ? "result" : name), $"a name in {method}");
            }
        }

        private static bool Fits(string c, Type type)
        {
            if (Primitives.TryGetValue(c, out Type[] types))
            {
                return types.Contains(type) || (c == "uint32_t" && type.IsEnum);
            }
            string name = c.TrimEnd('*');
            if (Header.Contains($"typedef struct {name} {name};"))
            {
                bool isHandle = type == typeof(IntPtr) || type == typeof(NativeHandle);
                return c == name + "**" ? type == typeof(IntPtr).MakeByRefType() : c == name + "*" && isHandle;
            }
            if (c != name)
            {
                return type.IsPointer && Fits(c[..^1], type.GetElementType());
            }
            return type == Counterpart(c) || (type == typeof(IntPtr) && Header.Contains($"(*{c})"));
        }

        /// <summary>
        /// The fields of a struct, or the parameters of a function. A pointer to a function counts as void*.
        /// </summary>
        private static List<(string Type, string Name, int Count)> Fields(string text)
        {
            text = Regex.Replace(text, @"void \*?\(\*(\w+)\)\([^)]*\)", "void *$1");
            var fields = new List<(string, string, int)>();
            foreach (Match field in Regex.Matches(text, @"(\w+) (\**)(\w+)(?:\[(\d+)\])*"))
            {
                int count = field.Groups[4].Captures.Aggregate(
                    1, (size, length) => size * int.Parse(length.Value, provider: null));
                fields.Add((field.Groups[1].Value + field.Groups[2].Value, field.Groups[3].Value, count));
            }
            return fields;
        }

        private static IEnumerable<string> Flatten(string c)
        {
            Match found = Regex.Match(Header, $@"typedef struct \{{([^}}]*)\}} {Regex.Escape(c)};");
            return !found.Success ? new[] { c } : Fields(found.Groups[1].Value)
                .SelectMany(field => Enumerable.Repeat(field.Type, field.Count)).SelectMany(Flatten);
        }

        private static IEnumerable<Type> Flatten(Type type) => type.IsPrimitive || type.IsPointer || type.IsEnum
            ? new[] { type }
            : InstanceFields(type).SelectMany(field => Flatten(field.FieldType));

        private static IEnumerable<FieldInfo> InstanceFields(Type type) =>
            type.GetFields(All).Where(field => !field.IsStatic).OrderBy(field => field.MetadataToken);
    }
}
