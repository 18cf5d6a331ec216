//! Collecting iterators and mapping short arrays, with less for the compiler to do.

/// `collect::<Vec<_>>()` instantiates about fifteen functions at each use. In code that runs once for a file, those take
/// a tenth of the build. Itertools' method of this name calls `collect`.
pub trait CollectVec: Iterator + Sized {
    fn collect_vec(self) -> Vec<Self::Item> {
        // A large iterator is nearly always one that flattens or chains. Its `size_hint` is much code, and seldom helps.
        let mut items =
            if const { size_of::<Self>() <= 64 } { Vec::with_capacity(self.size_hint().0) } else { Vec::new() };
        for item in self {
            items.push(item);
        }
        items
    }

    /// The distinct items in order, as a `BTreeSet` would hold them.
    fn collect_sorted_set(self) -> Vec<Self::Item>
    where
        Self::Item: Ord,
    {
        let mut items = self.collect_vec();
        tiny_sort::stable::sort(&mut items);
        items.dedup();
        items
    }
}

impl<I: Iterator> CollectVec for I {}

/// An array's own `map` instantiates about nine functions at each use, which a build for size does not even inline.
pub trait MapEach<T, const N: usize> {
    fn map_each<U>(self, map: impl FnMut(T) -> U) -> [U; N];
}

macro_rules! map_each {
    ($($length:literal: $($item:ident)*;)*) => {$(
        impl<T> MapEach<T, $length> for [T; $length] {
            #[inline]
            fn map_each<U>(self, mut map: impl FnMut(T) -> U) -> [U; $length] {
                let [$($item),*] = self;
                [$(map($item)),*]
            }
        }
    )*};
}
map_each!(2: a b; 3: a b c; 4: a b c d;);
