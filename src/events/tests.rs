use serde_json::{Value, json};

use super::*;

fn events_of(html: &str) -> Events {
    assert!(may_have_events(html));
    try_read(html).unwrap()
}

fn try_read(html: &str) -> Result<Events, LimitError> {
    read(&Html::parse_document(html), &"http://s/list/".parse().unwrap(), html.len())
}

fn json_ld(block: Value) -> String {
    format!("<script type='Application/LD+JSON; charset=utf-8'>{block}</script>")
}

/// One field of each record.
fn column(html: &str, key: &str) -> Value {
    events_of(html).records.iter().map(|record| record[key].clone()).collect()
}

#[test]
fn every_syntax_gives_the_same_record() {
    let block = json_ld(json!({
        "@context": "https://schema.org", "@type": ["Event", "schema:MusicEvent"],
        "name": "Jazz &amp; <Tea>", "startDate": "2031-05-12T19:30+02:00", "endDate": { "@value": "2031-05-13" },
        "eventStatus": "https://schema.org/EventCancelled", "url": "jazz?a=1&amp;b=2",
        "description": "&lt;p&gt;One &amp;amp; two&lt;/p&gt;&lt;p&gt;Three&lt;/p&gt;",
        "location": { "@type": "Place", "name": "Hall", "address": { "streetAddress": "1 Quay", "addressLocality": "Ghent" } },
        "organizer": [{ "name": "Club" }], "image": { "@type": "ImageObject", "url": "/j.png" },
        "offers": { "price": 12.5, "priceCurrency": "EUR", "availability": "http://schema.org/SoldOut" },
    }));
    let microdata = r#"<div itemscope itemtype="http://schema.org/MusicEvent">
        <a itemprop="url name" href="jazz?a=1&amp;b=2"> Jazz &amp;
            &lt;Tea&gt;</a>
        <time itemprop=startDate datetime="2031-05-12T19:30+02:00">Monday</time> <span itemprop=endDate>2031-05-13</span>
        <link itemprop=eventStatus href="https://schema.org/EventCancelled"> <img itemprop=image src=/j.png>
        <div itemprop=description><p>One &amp; <b>two</b></p>Three<script>x</script></div>
        <div itemprop=location itemscope itemtype="http://schema.org/Place"><b itemprop=name>Hall</b>
            <p itemprop=address itemscope><i itemprop=addressLocality>Ghent</i> <i itemprop=streetAddress>1 Quay</i></div>
        <a itemprop=organizer href=/club>Club</a>
        <p itemprop=offers itemscope><meta itemprop=price content=12.50><meta itemprop=priceCurrency content=EUR>
            <link itemprop=availability href="http://schema.org/SoldOut"></div>"#;
    let rdfa = microdata
        .replace(
            "itemscope itemtype=\"http://schema.org/",
            "vocab=\"http://schema.org/\" typeof=\"",
        )
        .replace("itemscope", "typeof")
        .replace("itemprop", "property");
    let prefixed = rdfa
        .replace("vocab=\"", "prefix=\"s: ")
        .replace("typeof=\"", "typeof=\"s:")
        .replace("=startDate", "=schema:startDate");

    let expected = json!({
        "@type": "MusicEvent", "name": "Jazz & <Tea>", "startDate": "2031-05-12T19:30+02:00", "endDate": "2031-05-13",
        "eventStatus": "EventCancelled", "location": { "name": "Hall", "address": "1 Quay, Ghent" },
        "url": "http://s/events/jazz?a=1&b=2", "description": "One & two\nThree", "organizer": { "name": "Club" },
        "offers": [{ "price": 12.5, "priceCurrency": "EUR", "availability": "SoldOut" }],
        "image": "http://s/j.png", "page": "http://s/list/",
    });
    for markup in [&block, microdata, &rdfa, &prefixed] {
        let [mut record] =
            events_of(&format!("<base href=/events/>{markup}")).records.try_into().unwrap();
        let item = record.as_object_mut().unwrap().shift_remove("item").unwrap();
        assert_eq!(
            (&record, &item["location"]["address"]["addressLocality"]),
            (&expected, &json!("Ghent")),
            "{markup}"
        );
    }
}

#[test]
fn events_are_found_wherever_they_stand_and_nothing_else_is() {
    let event = |kind: &str| json!({ "@type": kind, "name": kind, "startDate": "2031-05-12" });
    let html = json_ld(json!([
        [event("Festival")],
        { "@graph": [event("http://schema.org/Hackathon"), event("EventVenue"), event("UserComments")] },
        { "@type": "ItemList", "itemListElement": [{ "@type": "ListItem", "url": "/in-list", "item": event("event") }] },
        { "@type": "Place", "event": event("SportsEvent"), "other": event("https://other.test/Event") },
    ]));
    assert_eq!(column(&html, "@type"), json!(["Festival", "Hackathon", "Event", "SportsEvent"]));
    assert_eq!(column(&html, "url")[2], "http://s/in-list");

    let card = "itemscope itemtype=https://schema.org/Event><meta itemprop=startDate content=2031-05-12><b itemprop=name>";
    let html = format!(
        "<a href=/a itemprop=event {card}Card</b></a><template><p {card}{{name}}</template><!-- <p {card} -->"
    );
    assert_eq!(column(&html, "url"), json!(["http://s/a"]));
}

#[test]
fn references_are_followed_across_blocks_and_syntaxes() {
    let html = json_ld(json!({ "@graph": [
        { "@type": "Event", "name": "A", "startDate": "2031-05-12", "location": { "@id": "#hall" }, "organizer": "_:club" },
        { "@id": "_:club", "name": { "@id": "_:club" } },
    ]})) + &json_ld(json!({ "@id": "http://s/list/#hall", "name": "Hall" }))
        + r##"<p typeof=Event><i property=name>B</i><meta property=startDate content=2031-05-12><link property=location href="#hall"></p>
        <p itemscope itemtype=http://schema.org/Event itemref="when where loop none"><i itemprop=name>C</i></p>
        <time id=when itemprop=startDate>2031-05-12</time>
        <p id=where><i itemprop=location>Hall</i></p><p id=loop itemprop=about itemscope itemref=loop></p>"##;
    assert_eq!(column(&html, "name"), json!(["A", "C", "B"]));
    assert_eq!(
        column(&html, "location"),
        json!([{ "name": "Hall" }, { "name": "Hall" }, { "name": "Hall" }])
    );
}

#[test]
fn the_dates_of_a_series_or_a_course_take_what_they_lack_from_it() {
    let html = json_ld(json!([
        { "@type": "EventSeries", "name": "Yoga", "startDate": "2031-05-12", "url": "/yoga", "location": "Gym", "subEvent": [
            { "@type": "Event", "startDate": "2031-05-12" }, { "@id": "#later" }] },
        { "@id": "#later", "@type": "Event", "startDate": "2031-05-19", "location": "Park" },
        { "@type": "Course", "name": "Greek", "hasCourseInstance": { "@type": "CourseInstance", "startDate": "2031-06-01" } },
        { "@type": "Event", "name": "Act", "startDate": "2031-07-01", "superEvent": { "@type": "Festival", "name": "Fest", "url": "/fest" } },
    ]));
    assert_eq!(column(&html, "name"), json!(["Yoga", "Yoga", "Greek", "Act"]));
    assert_eq!(
        column(&html, "location"),
        json!([{ "name": "Gym" }, { "name": "Park" }, null, null])
    );
    assert_eq!(column(&html, "url"), json!(["http://s/yoga", "http://s/yoga", null, null]));
    assert!(events_of(&html).left_out.is_empty());
}

#[test]
fn events_that_share_an_id_share_nothing_else() {
    let html = json_ld(json!([
        { "@id": "#event", "@type": "Event", "name": "A", "startDate": "2031-05-12", "eventStatus": "EventCancelled" },
        { "@id": "#event", "@type": "Event", "name": "A", "startDate": "2031-05-13", "description": "&lt;p&gt;Don\\'t miss it&lt;/p&gt;\\n" },
    ]));
    assert_eq!(column(&html, "eventStatus"), json!(["EventCancelled", "EventScheduled"]));
    assert_eq!(column(&html, "description"), json!([null, "Don't miss it"]));
}

#[test]
fn an_event_that_is_also_online_has_its_place_and_its_link() {
    let html = json_ld(
        json!({ "@type": "Event", "name": "A", "startDate": "2031-05-12", "location": [
        { "@type": "VirtualLocation", "url": "https://meet.test/a" },
        { "@type": "Place", "name": "Hall", "address": "Ghent", "geo": { "latitude": "51.05", "longitude": 3.7 } },
    ], "url": "javascript:alert(1)" }),
    );
    let expected = json!({ "name": "Hall", "address": "Ghent", "url": "https://meet.test/a", "latitude": 51.05, "longitude": 3.7 });
    assert_eq!(
        (column(&html, "location"), column(&html, "url")),
        (json!([expected]), json!([null]))
    );
}

#[test]
fn what_cannot_be_used_is_told() {
    let html = json_ld(json!([
        { "@type": "Event", "name": " ", "startDate": "2031-05-12" },
        { "@type": "Event", "name": "A", "startDate": "" },
        { "@type": "Event", "name": "B", "startDate": "03/04/2031" },
        { "@type": "Event", "name": "C", "startDate": "2031-05-12", "endDate": "late" },
    ])) + r#"<script type=application/ld+json>{"@type": "Event", "name": }</script><script type=application/ld+json>{no}</script>"#;
    let Events { records, left_out, warnings } = events_of(&html);
    assert_eq!((records.len(), records[0].get("endDate")), (1, None));
    assert_eq!(
        left_out.iter().map(|(why, _)| why).collect::<Vec<_>>(),
        [
            "an event on 2031-05-12 has no name",
            "the event \"A\" has no startDate",
            "the event \"B\" has a startDate that is not ISO 8601: \"03/04/2031\""
        ]
    );
    assert!(
        warnings.len() == 2 && warnings[0].contains("JSON-LD") && warnings[1].contains("\"late\""),
        "{warnings:?}"
    );
}

#[test]
fn other_markup_and_scripts_cost_no_tree() {
    let html = json_ld(json!({ "@type": "WebSite", "publisher": { "@type": "Organization" } }))
        + "<ol itemscope itemtype='http://schema.org/BreadcrumbList'>Events<script>if (typeof event == 'Event');</script>";
    assert!(!may_have_events(&html));
}

#[test]
fn references_that_multiply_are_refused() {
    let level = |n: usize| {
        format!("<p id={n}><i itemprop='a b c d e f' itemscope itemref={}></i></p>", n + 1)
    };
    let html = format!(
        "<p itemscope itemtype=Event itemref=0></p>{}",
        (0..15).map(level).collect::<String>()
    );
    assert!(try_read(&html).is_err());
}

/// A page with `count` events that have `property` refer to the item `shared`.
fn create_shared_item_page(count: usize, property: &str, mut shared: Value) -> String {
    shared["@id"] = "_:shared".into();
    let event = json!({ "@type": "Event", "name": "Fair", "startDate": "2031-05-12", property: { "@id": "_:shared" } });
    json_ld(json!([shared, vec![event; count]]))
}

#[test]
fn repeated_work_without_output_is_refused() {
    let many_properties =
        Value::from_iter((0..20_000).map(|index| (format!("property{index}"), 1)));
    let blank = " ".repeat(200_000);
    let items = "<p itemscope itemtype=Event itemref=shared></p>".repeat(2000);
    for html in [
        create_shared_item_page(2000, "location", many_properties),
        create_shared_item_page(2000, "location", json!({ "name": blank })),
        format!("{items}<i id=shared itemprop='{blank}'></i>"),
    ] {
        assert!(matches!(try_read(&html), Err(LimitError::Steps { .. })), "{}", &html[..80]);
    }
}

#[test]
fn limits_apply_inside_json() {
    let nested =
        json!({ "@type": "Event", "startDate": "2031-05-12", "description": "<div>".repeat(5000) });
    assert!(matches!(try_read(&json_ld(nested)), Err(LimitError::Depth(_))));
    let numbers = format!("<script type=application/ld+json>[{}0]</script>", "0,".repeat(1 << 20));
    assert!(matches!(try_read(&numbers), Err(LimitError::Memory { .. })));
}

#[test]
fn thousands_of_events_may_share_an_item() {
    let html =
        create_shared_item_page(3000, "location", json!({ "name": "Hall", "address": "1 Quay" }));
    assert_eq!(events_of(&html).records.len(), 3000);
}
