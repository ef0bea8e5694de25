//! JSON whose numbers are spelled as JavaScript spells them.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Writes `value` in the layout of `formatter`.
pub(crate) fn write(
    out: impl Write,
    formatter: impl Formatter,
    value: &impl Serialize,
) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, JsNumbers(formatter)))?)
}

struct JsNumbers<F>(F);

/// Forwards the methods that decide layout to the wrapped formatter.
macro_rules! forward {
    ($($method:ident($($argument:ident)?)),* $(,)?) => {$(
        fn $method<W: ?Sized + Write>(&mut self, out: &mut W $(, $argument: bool)?) -> io::Result<()> {
            self.0.$method(out $(, $argument)?)
        }
    )*};
}

impl<F: Formatter> Formatter for JsNumbers<F> {
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        out.write_all(ryu_js::Buffer::new().format(value).as_bytes())
    }

    forward!(
        begin_array(),
        end_array(),
        begin_array_value(first),
        end_array_value(),
        begin_object(),
        end_object(),
        begin_object_key(first),
        begin_object_value(),
        end_object_value(),
    );
}
