//! The parts of the user's Maven settings that the sandbox gets: mirrors and proxies, with no credentials.

use std::path::PathBuf;

use roxmltree::{Document, Node};

use crate::error::{Error, Result};
use crate::verify::host::without_credentials;

const MIRROR_FIELDS: &[&str] = &["id", "mirrorOf", "url"];
const PROXY_FIELDS: &[&str] = &["id", "active", "protocol", "host", "port", "nonProxyHosts"];

pub struct SharedSettings {
    pub xml: String,
    /// The mirrors that are folders on this machine.
    pub local_mirrors: Vec<PathBuf>,
}

pub fn shared_settings(user_settings: &str) -> Result<SharedSettings> {
    let document = Document::parse(user_settings)
        .map_err(|error| Error::input("~/.m2/settings.xml is not XML").caused_by(error))?;
    let mirrors = copy_elements(&document, "mirror", MIRROR_FIELDS);
    let proxies = copy_elements(&document, "proxy", PROXY_FIELDS);
    let local_mirrors = document
        .descendants()
        .filter(|node| node.has_tag_name("mirror"))
        .filter_map(|mirror| field(mirror, "url")?.strip_prefix("file://"))
        .map(PathBuf::from);
    Ok(SharedSettings {
        xml: format!(
            "<settings><mirrors>{mirrors}</mirrors><proxies>{proxies}</proxies></settings>"
        ),
        local_mirrors: local_mirrors.collect(),
    })
}

fn field<'a>(element: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let child = element.children().find(|child| child.has_tag_name(name))?;
    Some(child.text()?.trim())
}

/// Every element called `tag`, with only the named fields.
fn copy_elements(document: &Document<'_>, tag: &str, fields: &[&str]) -> String {
    let mut xml = String::new();
    for element in document.descendants().filter(|node| node.has_tag_name(tag)) {
        xml += &format!("<{tag}>");
        for name in fields {
            if let Some(value) = field(element, name) {
                let value = without_credentials(value)
                    .replace('&', "&amp;")
                    .replace('<', "&lt;");
                xml += &format!("<{name}>{value}</{name}>");
            }
        }
        xml += &format!("</{tag}>");
    }
    xml
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirrors_and_proxies_are_shared_without_credentials() {
        let settings = shared_settings(
            "<settings xmlns='http://maven.apache.org/SETTINGS/1.0.0'>
               <servers><server><password>secret</password></server></servers>
               <mirrors>
                 <mirror><url>https://me:secret@example.invalid/m2</url></mirror>
                 <mirror><url>file:///srv/m2</url></mirror>
               </mirrors>
               <proxies><proxy><host>proxy</host><password>secret</password></proxy></proxies>
             </settings>",
        )
        .unwrap();
        assert_eq!(
            settings.xml,
            "<settings><mirrors><mirror><url>https://example.invalid/m2</url></mirror>\
             <mirror><url>file:///srv/m2</url></mirror></mirrors>\
             <proxies><proxy><host>proxy</host></proxy></proxies></settings>"
        );
        assert_eq!(settings.local_mirrors, [PathBuf::from("/srv/m2")]);
    }
}
