//! HTTPS.

use reqwest::{Certificate, Version};

use crate::*;

#[tokio::test]
async fn only_a_client_that_trusts_the_fakes_authority_connects() {
    let (fake, other) =
        (start(root(Reply::events(["one"]).cut_after(1)).repeat()), start(Script::new()));
    let (server, stranger) = (fake.listen_tls().unwrap(), other.listen_tls().unwrap());
    let trusting =
        |pem: &str| client().add_root_certificate(Certificate::from_pem(pem.as_bytes()).unwrap());
    let refusal = trusting(stranger.ca_pem()).build().unwrap().get(server.url("/")).send().await;
    assert!(refusal.unwrap_err().is_connect());
    assert!(fake.calls().is_empty());

    let clients = [trusting(server.ca_pem()), trusting(server.ca_pem()).http1_only()];
    for (client, version) in clients.into_iter().zip([Version::HTTP_2, Version::HTTP_11]) {
        let mut response = client.build().unwrap().get(server.url("/")).send().await.unwrap();
        assert_eq!(response.version(), version);
        assert_eq!(response.chunk().await.unwrap().unwrap(), "data: one\n\n");
        response.chunk().await.unwrap_err();
    }
}

#[test]
fn curl_accepts_the_certificate() {
    let fake = start(root(Reply::ok().body("secure")));
    let (server, file) = (fake.listen_tls().unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, server.ca_pem()).unwrap();
    let output =
        outside_clients::curl(&["--cacert", file.path().to_str().unwrap(), &server.url("/")]);
    assert_eq!(output.stdout, b"secure", "{output:?}");
}
