//! Matchers that look at a value as a whole.

use std::any::{Any, type_name};
use std::error::Error;
use std::fmt::Debug;
use std::rc::Rc;
use std::sync::Arc;

use super::diff::{brief, difference};
use super::{Expectation, Mode};

impl<T: Debug, M: Mode> Expectation<T, M> {
    /// Holds if the values are `==`. A miss shows a diff of long values.
    #[track_caller]
    pub fn to_equal<U: Debug>(self, expected: U) -> M::Output
    where
        T: PartialEq<U>,
    {
        let Self { actual, judge } = self;
        judge.conclude(actual == expected, || {
            let phrase = format!("to equal {}", brief(&expected));
            (brief(&actual), phrase, difference(&expected, &actual))
        })
    }

    /// Holds if both are one and the same, as [`Same`] defines it.
    #[track_caller]
    pub fn to_be(self, expected: T) -> M::Output
    where
        T: Same,
    {
        let Self { actual, judge } = self;
        let same = actual.same(&expected);
        judge.conclude(same, || {
            let (shown, wanted) = (brief(&actual), brief(&expected));
            let twins = (!same && shown == wanted).then(|| {
                "they look alike but are two objects; `to_equal` compares contents".into()
            });
            (shown, format!("to be {wanted}"), difference(&expected, &actual).or(twins))
        })
    }

    /// Holds if the value is `>` the bound.
    #[track_caller]
    pub fn to_be_greater_than(self, bound: T) -> M::Output
    where
        T: PartialOrd,
    {
        self.holds(|it| *it > bound, || format!("to be greater than {}", brief(&bound)))
    }

    /// Holds if the value is `<` the bound.
    #[track_caller]
    pub fn to_be_less_than(self, bound: T) -> M::Output
    where
        T: PartialOrd,
    {
        self.holds(|it| *it < bound, || format!("to be less than {}", brief(&bound)))
    }

    /// Holds if the number is at most `tolerance` from `expected`. NaN is close to nothing.
    #[track_caller]
    pub fn to_be_close_to(self, expected: T, tolerance: T) -> M::Output
    where
        T: Copy + Into<f64>,
    {
        let (target, reach): (f64, f64) = (expected.into(), tolerance.into());
        // Equal infinities are close, though their difference is NaN.
        let close = |it: &T| (*it).into() == target || ((*it).into() - target).abs() <= reach;
        self.holds(close, || format!("to be within {tolerance:?} of {expected:?}"))
    }

    /// Holds if the `dyn Any` or `dyn Error` is a `C`.
    #[track_caller]
    pub fn to_be_instance_of<C>(self) -> M::Output
    where
        T: InstanceOf<C>,
    {
        self.holds(T::is_instance, || format!("to be instance of {}", type_name::<C>()))
    }
}

impl<M: Mode> Expectation<bool, M> {
    /// Holds for `true`.
    #[track_caller]
    pub fn to_be_true(self) -> M::Output {
        self.to_be(true)
    }

    /// Holds for `false`.
    #[track_caller]
    pub fn to_be_false(self) -> M::Output {
        self.to_be(false)
    }
}

/// Matchers for the variants of an enum, held by value or by reference.
macro_rules! variants {
    ([$($generic:ident),*] $type:ty, $matchers:tt) => {
        variants!(@impl [$($generic),*] $type, $matchers);
        variants!(@impl [$($generic),*] &$type, $matchers);
    };
    (@impl [$($generic:ident),*] $type:ty, { $($matcher:ident: $test:ident, $variant:literal;)* }) => {
        impl<$($generic: Debug,)* M: Mode> Expectation<$type, M> {$(
            #[doc = concat!("Holds for `", $variant, "`.")]
            #[track_caller]
            pub fn $matcher(self) -> M::Output {
                self.holds(|it| it.$test(), || concat!("to be ", $variant).into())
            }
        )*}
    };
}

variants!([T] Option<T>, { to_be_some: is_some, "Some"; to_be_none: is_none, "None"; });
variants!([T, E] Result<T, E>, { to_be_ok: is_ok, "Ok"; to_be_err: is_err, "Err"; });

/// Identity, for [`Expectation::to_be`].
///
/// Numbers, characters and text are the same if they are equal, except that NaN is NaN and `0.0` is
/// not `-0.0`. References, `Rc` and `Arc` are the same if they point to one place.
#[diagnostic::on_unimplemented(note = "`to_be` is about identity; `to_equal` compares contents")]
pub trait Same {
    /// Whether the two are one.
    fn same(&self, other: &Self) -> bool;
}

macro_rules! same {
    ($([$($generics:tt)*] $($type:ty),+ => |$a:ident, $b:ident| $test:expr;)*) => {$(
        same!(@each [$($generics)*] $($type),+ => |$a, $b| $test);
    )*};
    (@each $generics:tt $($type:ty),+ => |$a:ident, $b:ident| $test:expr) => {$(
        same!(@one $generics $type => |$a, $b| $test);
    )+};
    (@one [$($generics:tt)*] $type:ty => |$a:ident, $b:ident| $test:expr) => {
        impl<$($generics)*> Same for $type {
            fn same(&self, $b: &Self) -> bool {
                let $a = self;
                $test
            }
        }
    };
}

same! {
    [] bool, char, &str, String, u8, u16, u32, u64, u128, usize => |a, b| a == b;
    [] i8, i16, i32, i64, i128, isize => |a, b| a == b;
    [] f32, f64 => |a, b| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    [T] &T => |a, b| std::ptr::eq(*a, *b);
    [T: ?Sized] Rc<T>, Arc<T> => |a, b| Self::ptr_eq(a, b);
}

/// A value whose type is only known at run time, for [`Expectation::to_be_instance_of`].
pub trait InstanceOf<C> {
    /// Whether it is a `C`.
    fn is_instance(&self) -> bool;
}

macro_rules! instance_of {
    ($($bound:ident: $($type:ty),*;)*) => {$($(
        impl<C: $bound + 'static> InstanceOf<C> for $type {
            fn is_instance(&self) -> bool {
                self.is::<C>()
            }
        }
    )*)*};
}

instance_of! {
    Any: dyn Any, dyn Any + Send, dyn Any + Send + Sync;
    Error: dyn Error, dyn Error + Send, dyn Error + Send + Sync;
}

impl<C, T: InstanceOf<C> + ?Sized> InstanceOf<C> for &T {
    fn is_instance(&self) -> bool {
        T::is_instance(self)
    }
}

impl<C, T: InstanceOf<C> + ?Sized> InstanceOf<C> for Box<T> {
    fn is_instance(&self) -> bool {
        T::is_instance(self)
    }
}
