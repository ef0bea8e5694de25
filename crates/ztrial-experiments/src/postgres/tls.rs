//! How much of a server's certificate is checked.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use x509_cert::der::Decode;

use crate::error::BoxError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    /// The connection is encrypted, and anyone may be at its other end.
    Nothing,
    /// A trusted authority has signed the certificate.
    Authority,
    /// It is for the host that was asked for, too.
    Name,
}

/// Whom to trust.
#[derive(Default)]
pub(super) struct Authorities<'a> {
    pub(super) file: Option<&'a Path>,
    pub(super) of_the_system: bool,
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    roots: RootCertStore,
    /// Those from the file, which may be the server's own.
    listed: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// `identity` is the client's certificate and key.
pub(super) fn config(
    check: Check,
    authorities: &Authorities,
    identity: Option<(&Path, &Path)>,
) -> Result<ClientConfig, BoxError> {
    let read = |path| CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>();
    let listed = authorities.file.map(read).transpose()?.unwrap_or_default();
    let mut roots = RootCertStore::empty();
    listed.iter().try_for_each(|certificate| roots.add(certificate.clone()))?;
    if authorities.of_the_system {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[allow(deprecated, reason = "ring builds without CMake")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier =
        Verifier { check, roots, listed, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some((certificate, key)) => {
            // The builder's own way would refuse a certificate of X.509 version 1.
            let key = provider.key_provider.load_private_key(PrivateKeyDer::from_pem_file(key)?)?;
            let identity = SingleCertAndKey::from(CertifiedKey::new(read(certificate)?, key));
            builder.with_client_cert_resolver(Arc::new(identity))
        }
        None => builder.with_no_client_auth(),
    })
}

impl Verifier {
    /// `openssl x509 -req`, as in PostgreSQL's manual, makes certificates of X.509 version 1, from
    /// which rustls does not even take the key.
    fn is_signed_by_an_old_certificate(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> bool {
        let parsed = x509_cert::Certificate::from_der(certificate).map(|it| it.tbs_certificate);
        let Some(old) = parsed.ok().filter(|it| it.version == x509_cert::Version::V1) else {
            return false;
        };
        let key = old.subject_public_key_info.subject_public_key.raw_bytes();
        let of_the_scheme =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_the_scheme.flat_map(|(_, algorithms)| *algorithms);
        algorithms
            .any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(own)?;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // `openssl req -x509` marks a certificate as an authority, which the web's rules then
            // refuse for a server. Its dates have been checked by this point.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.listed.contains(own) => {}
            verified => verified?,
        }
        if self.check == Check::Name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.is_signed_by_an_old_certificate(message, certificate, signature) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.is_signed_by_an_old_certificate(message, certificate, signature) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
