//! An operation's responses, and their links to other operations.

use serde_json::Value;

use super::reader::{Reader, Version};
use crate::document::members;
use crate::error::Error;
use crate::schema::Found;
use crate::web::endpoint::{Content, Link, Response};

/// Every operation of a document, with the name by which its endpoint prints.
pub(super) type Operations<'a> = [(String, &'a Value)];

impl<'a> Reader<'a, '_> {
    pub(super) fn responses(
        &mut self,
        operation: &'a Value,
        operations: &Operations,
    ) -> Result<Vec<Response>, Error> {
        let mut unread = None;
        let listed = self.follow(&operation["responses"], &mut unread)?;
        let mut responses = Vec::from_iter(unread.as_deref().map(Response::unread));
        for (status, given) in members(listed) {
            if status.starts_with("x-") {
                continue;
            }
            let mut unread = None;
            let given = self.follow(given, &mut unread)?;
            let mut response = Response::new(status, self.content(operation, given, &mut unread)?);
            response.headers = self.headers(given, &mut unread)?;
            for (name, link) in members(given.get("links").unwrap_or(&given["x-links"])) {
                match self.link(link, operations) {
                    Some(link) => response.links.push(link),
                    None => {
                        drop(self.importer.warn(format!("the link `{name}` names no operation")))
                    }
                }
            }
            responses.push(Response { unread, ..response });
        }
        Ok(responses)
    }

    fn content(
        &mut self,
        operation: &'a Value,
        response: &'a Value,
        unread: &mut Option<String>,
    ) -> Result<Vec<Content>, Error> {
        if self.version == Version::Swagger2 {
            let Some(schema) = self.schema(response.get("schema"))? else { return Ok(Vec::new()) };
            let mut produces = self.media_types(operation, "produces");
            produces.extend(produces.is_empty().then_some("*/*"));
            let content = |media_type: &str| Content {
                media_type: media_type.into(),
                schema: Some(schema.clone()),
                item_schema: None,
            };
            return Ok(produces.into_iter().map(content).collect());
        }
        let mut all = Vec::new();
        for (media_type, given) in members(&response["content"]) {
            let given = self.follow(given, unread)?;
            all.push(Content {
                media_type: media_type.clone(),
                schema: self.schema(given.get("schema"))?,
                item_schema: self.schema(given.get("itemSchema"))?,
            });
        }
        Ok(all)
    }

    fn link(&mut self, given: &'a Value, operations: &Operations) -> Option<Link> {
        let given = self.follow(given, &mut None).ok()?;
        let (target, _) = match given["operationRef"].as_str() {
            Some(reference) => {
                let Ok(Found::Here(wanted)) = self.importer.references.resolve(given, reference)
                else {
                    return None;
                };
                operations.iter().find(|(_, operation)| std::ptr::eq(*operation, wanted))?
            }
            None => {
                let id = given.get("operationId")?;
                operations.iter().find(|(_, operation)| operation["operationId"] == *id)?
            }
        };
        let parameters = members(&given["parameters"]).map(|(name, it)| (name.clone(), it.clone()));
        let body = given.get("requestBody").cloned();
        Some(Link { target: target.clone(), parameters: parameters.collect(), body })
    }
}
