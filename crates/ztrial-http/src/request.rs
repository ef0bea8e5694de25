//! What a route's closures can ask of a request.

use bytes::Bytes;
use http::Request;

use crate::script::PathParameters;

/// Reads the parameters of a request, in [`Route::reply_with`](crate::Route::reply_with) and
/// [`Route::matching`](crate::Route::matching).
///
/// ```
/// use ztrial_http::{Reply, RequestExt, Route};
///
/// let user = Route::get("/users/{id}")
///     .reply_with(|request| Reply::ok().json(request.path_parameter("id")));
/// ```
pub trait RequestExt: sealed::Sealed {
    /// The decoded value of `{name}` or `{*name}` in the route's path.
    fn path_parameter(&self, name: &str) -> Option<&str>;

    /// The first value of this name in the query, decoded.
    fn query_parameter(&self, name: &str) -> Option<String>;
}

impl RequestExt for Request<Bytes> {
    fn path_parameter(&self, name: &str) -> Option<&str> {
        let PathParameters(parameters) = self.extensions().get()?;
        parameters.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    fn query_parameter(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.uri().query()?.as_bytes());
        pairs.find(|(found, _)| found == name).map(|(_, value)| value.into())
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for http::Request<bytes::Bytes> {}
}
