//! What goes over the wire.

use ztrial_contract::Rule;

use crate::{Seen, first_request, header, service, sweep};

fn text(request: &Seen) -> String {
    String::from_utf8_lossy(request.body())
        .replace("ztrial-boundary-7f3a", "B")
        .replace("\r\n", "\n")
}

fn taking(content: &str) -> String {
    format!("openapi: 3.1.0\npaths: {{/a: {{post: {{requestBody: {{content: {content}}}}}}}}}")
}

#[tokio::test]
async fn multipart_is_encoded_as_the_document_says() {
    let document = taking(
        "{multipart/form-data: {
  schema: {required: [files, meta, 'photos[]', raw, size, tags], properties: {
    files: {type: array, minItems: 2, items: {type: string, format: binary}},
    meta: {type: object, required: [n], properties: {n: {type: integer}}},
    'photos[]': {type: array, items: {contentMediaType: application/octet-stream}},
    raw: {}, size: {type: integer}, tags: {type: array, example: [a, b]}}},
  encoding: {
    'photos[]': {contentType: 'image/*, text/plain', headers: {X-Rank: {required: true, schema: {const: 3}}}},
    tags: {style: form, explode: false}}}}",
    );
    let file = "filename=\"ztrial.txt\"\nContent-Type: application/octet-stream\n\nztrial";
    let parts = [
        format!("\"files\"; {file}"),
        format!("\"files\"; {file}"),
        "\"meta\"\nContent-Type: application/json\n\n{\"n\":1}".into(),
        "\"photos[]\"; filename=\"ztrial.png\"\nContent-Type: image/png\nX-Rank: 3\n\nztrial"
            .into(),
        format!("\"raw\"; {file}"),
        "\"size\"\n\n1".into(),
        "\"tags\"\n\na,b".into(),
    ];
    let expected =
        parts.map(|part| format!("--B\nContent-Disposition: form-data; name={part}\n")).concat();
    assert_eq!(text(&first_request(&document).await), expected + "--B--\n");
}

#[tokio::test]
async fn other_bodies_are_encoded_by_their_media_type() {
    let example = "example: {at: {x: 1}, deep: {y: 2}, tags: [a, b]}";
    let xml = "schema: {xml: {name: pet}, example: {id: 1, tags: ['<'], toys: [b]}, properties: {
  id: {xml: {attribute: true}}, tags: {type: array, xml: {wrapped: true}, items: {xml: {name: tag}}}, toys: {type: array}}}";
    for (content, expected) in [
        (
            format!(
                "application/x-www-form-urlencoded: {{{example}, encoding: {{deep: {{style: deepObject}}}}}}"
            ),
            "at=%7B%22x%22%3A1%7D&deep%5By%5D=2&tags=a&tags=b",
        ),
        (
            format!("application/xml: {{{xml}}}"),
            "<pet id=\"1\"><tags><tag>&lt;</tag></tags><toys>b</toys></pet>",
        ),
        ("application/jsonl: {itemSchema: {const: {n: 1}}}".into(), "{\"n\":1}\n"),
        ("'application/*+json': {examples: {one: {dataValue: [1]}}}".into(), "[1]"),
        (
            "multipart/mixed: {example: [a], prefixEncoding: [contentType: text/csv]}".into(),
            "--B\nContent-Type: text/csv\n\na\n--B--\n",
        ),
    ] {
        assert_eq!(text(&first_request(&taking(&format!("{{{content}}}"))).await), expected);
    }
}

#[tokio::test]
async fn parameters_follow_their_styles() {
    let document = "openapi: 3.2.0
paths:
  /a/{label}/{matrix}:
    get:
      parameters:
        - {name: label, in: path, style: label, example: [1, 2]}
        - {name: matrix, in: path, style: matrix, explode: true, example: {x: 1}}
        - {name: filter, in: query, required: true, content: {application/json: {example: {a: 1}}}}
        - {name: ids, in: query, required: true, explode: false, example: ['a,b', c]}
        - {name: to, in: query, required: true, allowReserved: true, example: 'a/b&c'}
        - {name: X-Point, in: header, required: true, explode: true, example: {x: 'a b'}}
        - {name: theme, in: cookie, required: true, style: cookie, example: 'a%20b'}";
    let (router, log) = service(|_| ());
    let _ = sweep(document, router).header("cookie", "session=1").run().await.unwrap();
    let request = log.lock().unwrap().remove(0);
    assert_eq!(request.uri(), "/a/.1,2/;x=1?filter=%7B%22a%22%3A1%7D&ids=a%2Cb,c&to=a/b%26c");
    assert_eq!(
        (header(&request, "x-point"), header(&request, "cookie")),
        ("x=a b", "session=1; theme=a%20b")
    );
}

#[tokio::test]
async fn openapi_3_2_has_more_methods_and_a_whole_query() {
    let document = "openapi: 3.2.0
paths:
  /a:
    query: {requestBody: {content: {application/json: {$ref: '#/components/mediaTypes/Search'}}}}
    additionalOperations:
      COPY:
        parameters:
          - {name: all, in: querystring, content: {application/x-www-form-urlencoded: {example: {to: b, n: [1, 2]}}}}
components: {mediaTypes: {Search: {schema: {const: dune}}}}";
    let sent = async |allows_writes| {
        let (router, log) = service(|_| ());
        let signed_in = sweep(document, router).header("x-key", "abcd").allow_writes(allows_writes);
        let _ = signed_in.layers(["contract"]).run().await.unwrap();
        log.lock()
            .unwrap()
            .iter()
            .map(|it| format!("{} {} {}", it.method(), it.uri(), text(it)))
            .collect::<Vec<_>>()
    };
    assert_eq!(sent(true).await, ["QUERY /a \"dune\"", "COPY /a?n=1&n=2&to=b "]);
    assert_eq!(sent(false).await, ["QUERY /a \"dune\""]);
}

#[tokio::test]
async fn a_get_has_no_body() {
    let document = taking("{application/json: {schema: {required: [a]}}}").replace("post", "get");
    let (router, log) = service(|_| ());
    let with_a_rule =
        sweep(&document, router).endpoint("*", Rule::new().body(serde_json::json!({"b": 1})));
    let _ = with_a_rule.run().await.unwrap().into_result().unwrap();
    assert!(
        log.lock()
            .unwrap()
            .iter()
            .all(|it| it.body().is_empty() && header(it, "content-type").is_empty())
    );
}

#[tokio::test]
async fn the_users_content_type_is_kept_and_chooses_the_body() {
    let document = taking(
        "{application/json: {example: {a: 1}}, application/x-www-form-urlencoded: {example: {b: 2}}}",
    );
    for (given, expected) in [
        ("application/vnd.api+json; ext=x", "{\"a\":1}"),
        ("application/x-www-form-urlencoded; charset=utf-8", "b=2"),
    ] {
        let ((one, by_header), (other, by_rule)) = (service(|_| ()), service(|_| ()));
        let _ = sweep(&document, one).header("Content-Type", given).run().await.unwrap();
        let _ = sweep(&document, other)
            .endpoint("*", Rule::new().header("content-type", given))
            .run()
            .await
            .unwrap();
        for log in [by_header, by_rule] {
            let log = log.lock().unwrap();
            assert_eq!(
                (header(&log[0], "content-type"), text(&log[0]).as_str()),
                (given, expected)
            );
            assert!(
                !given.contains("json") || log.iter().all(|it| header(it, "content-type") == given)
            );
        }
    }
}
