//! HTTPS, under a certificate authority that is made for one fake.

use std::ops::Deref;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use ztrial_schema::BoxError;

use super::{Server, connection};
use crate::engine::Engine;
use crate::rehome::Secure;
use crate::{Error, ErrorCode};

/// A [`Server`] for HTTPS. Its certificate is for `127.0.0.1` and `localhost`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsServer {
    server: Server,
    authority_pem: String,
}

impl TlsServer {
    /// The certificate that a client must trust, as PEM. Its key is gone, so it signs nothing else.
    pub fn ca_pem(&self) -> &str {
        &self.authority_pem
    }
}

impl Deref for TlsServer {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

pub(super) fn listen(engine: &Arc<Engine>, port: u16) -> Result<TlsServer, Error> {
    let (acceptor, authority_pem) = certify()
        .map_err(|error| ErrorCode::ListenFailed.because("cannot set up TLS").caused_by(error))?;
    let server = super::listen(engine, "https", port, move |engine, stream| {
        let handshake = acceptor.accept(stream);
        async {
            if let Ok(stream) = handshake.await {
                connection::serve(engine, stream, Some(Secure)).await;
            }
        }
    })?;
    Ok(TlsServer { server, authority_pem })
}

fn certify() -> Result<(TlsAcceptor, String), BoxError> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, "ztrial fake authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let mut leaf = CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?;
    leaf.distinguished_name.push(DnType::CommonName, "ztrial fake");
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // OpenSSL's strict mode, which Python uses, asks for it.
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let leaf = leaf.signed_by(&key, &authority)?;

    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
    let provider = ring::default_provider();
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![leaf.into()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok((Arc::new(config).into(), authority.pem()))
}
