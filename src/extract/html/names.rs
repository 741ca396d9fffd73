//! The names of the elements and attributes that matter, so that each is looked up only once.

use crate::link::TagName;

/// The last 16 bytes of a name in lower case. No name holds a NUL, so a longer name can be taken
/// only for a known one of 16 bytes or more with the same end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Name(u128);

impl Name {
    pub const EMPTY: Self = Self(0);

    #[inline]
    pub const fn and(self, mut part: &[u8]) -> Self {
        let mut packed = self.0;
        while let [byte, rest @ ..] = part {
            (packed, part) = (packed << 8 | *byte as u128, rest);
        }
        Self(packed)
    }
}

impl From<Name> for TagName {
    fn from(name: Name) -> Self {
        Self(name.0 as u64)
    }
}

/// An enum of kinds, each with its names. Any other name is `Other`.
macro_rules! kinds {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident: $($name:literal)+,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub(super) enum $kind {
            $($variant,)*
            #[default]
            Other,
        }

        impl $kind {
            #[inline]
            pub fn of(name: Name) -> Self {
                $(if $(name == const { Name::EMPTY.and($name.as_bytes()) })||+ {
                    return Self::$variant;
                })*
                Self::Other
            }
        }
    };
}

kinds! {
    /// `Inline` is markup that does not end a word, as in `<b>H</b>ome`.
    Element {
        Inline: "span" "code" "b" "i" "em" "strong" "sub" "sup" "wbr",
        A: "a",
        Area: "area",
        Base: "base",
        Fallback: "noembed" "noframes",
        FeImage: "feimage",
        Form: "form",
        Frame: "frame",
        H1: "h1",
        Iframe: "iframe",
        Image: "image",
        Img: "img",
        Input: "input",
        Link: "link",
        Math: "math",
        Media: "audio" "track" "embed",
        Meta: "meta",
        Noscript: "noscript",
        Object: "object",
        Plaintext: "plaintext",
        Script: "script",
        Source: "source",
        Style: "style",
        Svg: "svg",
        Template: "template",
        Textarea: "textarea",
        Title: "title",
        Use: "use",
        Video: "video",
        WithBackground: "body" "table" "thead" "tbody" "tfoot" "tr" "td" "th",
        Xmp: "xmp",
    }
}

kinds! {
    /// What an element means inside SVG or MathML. A `Breakout` is HTML's, and ends that content.
    ForeignElement {
        SvgHoldingHtml: "foreignobject" "desc" "title",
        MathHoldingHtml: "mi" "mo" "mn" "ms" "mtext",
        Breakout: "b" "big" "blockquote" "body" "br" "center" "code" "dd" "div" "dl" "dt" "em"
            "embed" "h1" "h2" "h3" "h4" "h5" "h6" "head" "hr" "i" "img" "li" "listing" "menu"
            "meta" "nobr" "ol" "p" "pre" "ruby" "s" "small" "span" "strike" "strong" "sub" "sup"
            "table" "tt" "u" "ul" "var",
    }
}

kinds! {
    /// An attribute's name.
    Key {
        Href: "href",
        Id: "id",
        Action: "action",
        Alt: "alt",
        Background: "background",
        Confirm: "data-confirm" "data-turbo-confirm" "data-confirmation" "data-confirm-message"
            "data-modal-confirm" "data-ajax-confirm" "hx-confirm" "data-hx-confirm" "up-confirm"
            "data-bs-confirm" "data-request-confirm" "wire:confirm",
        Content: "content",
        Data: "data",
        HttpEquiv: "http-equiv",
        ImageSrcset: "imagesrcset",
        Label: "title" "aria-label",
        Method: "method",
        Name: "name",
        OnClick: "onclick",
        Poster: "poster",
        Rel: "rel",
        Remote: "data-remote" "data-turbo-stream" "data-ajax",
        ScriptMethod: "data-method" "data-turbo-method" "data-ajax-method" "up-method"
            "data-request-method" "data-verb",
        ShadowRootMode: "shadowrootmode",
        Src: "src",
        Srcdoc: "srcdoc",
        Srcset: "srcset",
        Style: "style",
        Submit: "hx-post" "hx-put" "hx-patch" "hx-delete" "data-hx-post" "data-hx-put"
            "data-hx-patch" "data-hx-delete" "data-post",
        Type: "type",
        XlinkHref: "xlink:href",
    }
}
