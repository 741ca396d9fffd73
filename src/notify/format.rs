//! The payload that each chat service documents for its webhooks. No I/O.

use std::str::FromStr;

use serde_json::{Value, json};
use url::Url;

use super::NotifyError;
use super::message::{LIST_KEYS, build_lines};

/// The most bytes of text in a message. Slack takes 3,000 characters in a section, and Discord 2,000
/// in all. Google Chat takes 32,000 bytes and Teams 28 KB, with the JSON around the text.
const SLACK_TEXT_SIZE: usize = 3000;
const DISCORD_TEXT_SIZE: usize = 2000 - 2 * CODE_FENCE.len() - 1;
const DEFAULT_TEXT_SIZE: usize = 4000;

const CODE_FENCE: &str = "```";

/// Discord's flag for a message without link previews.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

/// The payload of a notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoticeFormat {
    /// The summary and the lists of changes, for programs.
    Json,
    /// For Slack's incoming webhooks.
    Slack,
    /// An Adaptive Card, for Workflows in Microsoft Teams.
    Teams,
    /// For Google Chat's incoming webhooks.
    GoogleChat,
    /// For Discord's webhooks.
    Discord,
}

impl FromStr for NoticeFormat {
    type Err = NotifyError;

    fn from_str(name: &str) -> Result<Self, NotifyError> {
        Ok(match name {
            "json" => Self::Json,
            "slack" => Self::Slack,
            "teams" => Self::Teams,
            "google-chat" => Self::GoogleChat,
            "discord" => Self::Discord,
            _ => return Err(NotifyError::Format),
        })
    }
}

impl NoticeFormat {
    pub(super) fn detect_from_url(url: &Url) -> Self {
        let host = format!(".{}", url.host_str().unwrap_or_default().trim_end_matches('.'));
        let is_under = |domains: &[&str]| domains.iter().any(|domain| host.ends_with(domain));
        let path = url.path().trim_end_matches('/');
        if is_under(&[".hooks.slack.com", ".hooks.slack-gov.com"]) {
            // A trigger of Slack's Workflow Builder takes the keys that its owner has named.
            if path.starts_with("/services/") { Self::Slack } else { Self::Json }
        } else if is_under(&[".discord.com", ".discordapp.com"]) {
            if path.ends_with("/slack") { Self::Slack } else { Self::Discord }
        } else if is_under(&[".chat.googleapis.com"]) {
            Self::GoogleChat
        } else if is_under(&[
            ".api.powerplatform.com",
            ".logic.azure.com",
            ".logic.azure.us",
            ".webhook.office.com",
        ]) {
            Self::Teams
        } else {
            Self::Json
        }
    }

    /// The body for `notice`, with at most `item_limit` items of each list.
    pub(super) fn build_payload(self, notice: &Value, item_limit: usize) -> Value {
        let build_code_block = |size_limit| {
            let lines = build_lines(notice, item_limit, size_limit, str::to_owned);
            format!("{CODE_FENCE}\n{}\n{CODE_FENCE}", lines.join("\n"))
        };
        match self {
            Self::Json => {
                let mut payload = notice.clone();
                for key in LIST_KEYS {
                    if let Some(Value::Array(items)) = payload.get_mut(key) {
                        items.truncate(item_limit);
                    }
                }
                payload
            }
            Self::Slack => {
                let escape = |line: &str| line.replace('&', "&amp;");
                let lines = build_lines(notice, item_limit, SLACK_TEXT_SIZE, escape);
                let text =
                    json!({ "type": "plain_text", "text": lines.join("\n"), "emoji": false });
                json!({
                    "text": lines[0], "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
                    "blocks": [{ "type": "section", "text": text }],
                })
            }
            Self::Teams => {
                // Unlike a `TextBlock`, a `TextRun` has no Markdown. Braces would begin a function.
                let lines = build_lines(notice, item_limit, DEFAULT_TEXT_SIZE, |line| {
                    line.replace("{{", "{ { ")
                });
                let build_block = |line| json!({ "type": "RichTextBlock", "inlines": [{ "type": "TextRun", "text": line }] });
                let card = json!({
                    "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                    "type": "AdaptiveCard", "version": "1.2",
                    "body": Vec::from_iter(lines.into_iter().map(build_block)),
                });
                let content_type = "application/vnd.microsoft.card.adaptive";
                json!({
                    "type": "message",
                    "attachments": [{ "contentType": content_type, "contentUrl": null, "content": card }],
                })
            }
            Self::GoogleChat => json!({ "text": build_code_block(DEFAULT_TEXT_SIZE) }),
            Self::Discord => json!({
                "content": build_code_block(DISCORD_TEXT_SIZE),
                "allowed_mentions": { "parse": [] },
                "flags": SUPPRESS_EMBEDS,
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::NoticeFormat::*;
    use super::*;

    #[test]
    fn format_is_detected_from_the_url() {
        for (url, expected) in [
            ("https://hooks.slack.com/services/T0/B0/x", Slack),
            ("https://hooks.slack.com/triggers/T0/1/x", Json),
            ("https://discord.com/api/webhooks/1/x", Discord),
            ("https://ptb.discordapp.com/api/v10/webhooks/1/x/slack", Slack),
            ("https://chat.googleapis.com/v1/spaces/a/messages?key=k&token=t", GoogleChat),
            ("https://a.0b.environment.api.powerplatform.com:443/powerautomate/x", Teams),
            ("https://prod-1.westus.logic.azure.com/workflows/x", Teams),
            ("https://notdiscord.com/api/webhooks/1/x", Json),
            ("https://discord.com.example/api/webhooks/1/x", Json),
        ] {
            assert_eq!(NoticeFormat::detect_from_url(&url.parse().unwrap()), expected, "{url}");
        }
    }

    #[test]
    fn hostile_text_stays_text_within_the_size_limit() {
        let name = format!("```\n@everyone <!channel> <users/all> <at>A</at> {}", "&é".repeat(500));
        let events = vec![json!({ "startDate": "2031-05-12", "name": name, "uid": "1" }); 1000];
        let notice = json!({ "text": "Summary & more ".repeat(500), "counts": { "events": { "added": 1500 } }, "added": events });
        for (format, pointer, size_limit, fence_count) in [
            (Slack, "/blocks/0/text/text", 3000, 0),
            (Teams, "/attachments/0/content/body/1/inlines/0/text", 28_000, 0),
            (GoogleChat, "/text", 32_000, 2),
            (Discord, "/content", 2000, 2),
        ] {
            let payload = format.build_payload(&notice, usize::MAX);
            let text = payload.pointer(pointer).unwrap().as_str().unwrap();
            assert!(text.len() <= size_limit && payload.to_string().len() < 28_000, "{format:?}");
            assert!(text.contains("Added: 2031-05-12") && !text.contains(['<', '>']), "{text}");
            assert_eq!(text.matches(CODE_FENCE).count(), fence_count, "{text}");
            let footer =
                format!("and {} more", 1500 - payload.to_string().matches("Added:").count());
            assert!(payload.to_string().contains(&footer), "{payload}");
        }
    }
}
