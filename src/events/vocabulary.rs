//! The terms of schema.org, as of its release 30.0, in the spellings that sites use.

use serde::{Deserialize, Serialize};

/// Event and its subtypes. `UserInteraction` and those under it are no occasions, and are left out.
const EVENT_TYPES: &str = "Event BroadcastEvent BusinessEvent ChildrensEvent ComedyEvent ConferenceEvent \
    CourseInstance DanceEvent DeliveryEvent EducationEvent EventSeries ExhibitionEvent Festival FoodEvent \
    Hackathon LiteraryEvent MusicEvent OnDemandEvent PerformingArtsEvent PublicationEvent SaleEvent \
    ScreeningEvent SocialEvent SportsEvent TheaterEvent VisualArtsEvent";

/// A term without schema.org's address or prefix. Another vocabulary's stays as it is.
pub(super) fn local_name(term: &str) -> &str {
    let term = term.trim();
    let address = ["https://", "http://"].iter().find_map(|scheme| term.strip_prefix(scheme));
    let by_address =
        address.and_then(|rest| rest.trim_start_matches("www.").strip_prefix("schema.org/"));
    by_address.or(term.strip_prefix("schema:")).map_or(term, |name| name.trim_end_matches('/'))
}

/// The type as schema.org spells it, if it is one of events.
pub(super) fn event_type(term: &str) -> Option<&'static str> {
    let name = local_name(term);
    EVENT_TYPES.split(' ').find(|known| known.eq_ignore_ascii_case(name))
}

/// Whether an event takes place as it was announced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    #[default]
    #[serde(rename = "EventScheduled")]
    Scheduled,
    #[serde(rename = "EventCancelled")]
    Cancelled,
    #[serde(rename = "EventPostponed")]
    Postponed,
    #[serde(rename = "EventRescheduled")]
    Rescheduled,
    #[serde(rename = "EventMovedOnline")]
    MovedOnline,
}

impl Status {
    pub fn parse(term: &str) -> Self {
        let term = term.to_ascii_lowercase();
        let stems = [
            ("cancel", Self::Cancelled),
            ("postpon", Self::Postponed),
            ("reschedul", Self::Rescheduled),
            ("movedonline", Self::MovedOnline),
        ];
        stems
            .into_iter()
            .find(|(stem, _)| term.contains(stem))
            .map_or(Self::Scheduled, |(_, status)| status)
    }
}
