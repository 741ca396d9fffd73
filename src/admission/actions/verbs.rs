//! Recognizes the verb in a path segment, a query value or a link's text.
//!
//! Terms are in lower-case ASCII without spaces, as [`split_phrase`] and `concat` give them.

use crate::words::{TermSet, is_integer, split_phrase};

/// The most words in a term, as in "ajouter au panier".
const MAX_TERM_LENGTH: usize = 4;

/// The most words besides the verb. A longer phrase is a title.
const MAX_OBJECT_LENGTH: usize = 2;

/// The same in a link's text, as in "Remove this member from the list".
const MAX_TEXT_OBJECT_LENGTH: usize = 5;

/// The most bytes of a word that are searched for a verb.
const MAX_COMPOUND_LENGTH: usize = 32;

/// How surely a term names an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Strength {
    /// It is as often a noun or the name of a section: "archive", "watch".
    Ambiguous,
    /// It also labels harmless links: "close", "reset".
    Weak,
    /// "delete", "vote".
    Strong,
    /// A whole command that is hardly ever a topic: "log out", "add to cart".
    Explicit,
}

static EXPLICIT_TERMS: TermSet = TermSet::new(
    "logout logoff signout signoff endsession abmelden abmeldung ausloggen deconnexion deconnecter
    sedeconnecter medeconnecter cerrarsesion cerrarlasesion desconectar desconectarse disconnetti
    disconnettiti uitloggen afmelden loguit terminarsessao encerrarsessao wyloguj wylogujsie loggaut
    loggut logud logaf kirjauduulos odhlasit odhlasitse kijelentkezes deconectare vyiti aposundese
    addtocart addtobasket addtobag addtowishlist addtocompare removefromcart emptycart add2cart
    indenwarenkorb ajouteraupanier anadiralcarrito agregaralcarrito aggiungialcarrello inwinkelwagen
    toevoegenaanwinkelwagen adicionaraocarrinho dodajdokoszyka dokoszyka laggivarukorgen vkorzinu
    mettrealacorbeille moveralapapelera spostanelcestino naarprullenbak markforumsread markunread
    markasunread alsgelesenmarkieren marquercommelu movetotrash indenpapierkorb markasread markallread markallasread markasspam markpatrolled",
);

static STRONG_TERMS: TermSet = TermSet::new(
    "delete del remove destroy erase trash untrash purge wipe rollback revert undo restore undelete
    activate deactivate approve unapprove reject revoke unsubscribe vote upvote downvote unvote
    unwatch unfollow unstar unlike unpublish uninstall unban unblock unlock unpin unassign reopen
    markread buynow loschen loeschen entfernen aktivieren deaktivieren wiederherstellen zurucksetzen
    zuruecksetzen ruckgangig abstimmen abbestellen freigeben supprimer effacer retirer activer
    desactiver restaurer voter desabonner sedesabonner approuver eliminar borrar suprimir quitar
    activar desactivar restaurar votar aprobar deshacer darsedebaja elimina eliminare rimuovi cancella
    attiva disattiva ripristina vota verwijderen verwijder activeren deactiveren
    herstellen stemmen uitschrijven excluir apagar remover ativar desativar usun tabort radera slet
    slett poista smazat odstranit torles sterge udalit salir sair esci vykhod",
);

static WEAK_TERMS: TermSet = TermSet::new(
    "cancel close lock ban star like publish pin accept decline dismiss enable disable toggle clear
    reset flush spam hide discard suspend terminate kill restart reboot shutdown impersonate resend
    regenerate disconnect schliessen sperren stornieren leeren annuler fermer vider cancelar vaciar
    annulla svuota annuleren wissen rm add buy hinzufugen hinzufuegen kaufen ajouter acheter anadir
    agregar comprar aggiungi toevoegen",
);

static AMBIGUOUS_TERMS: TermSet = TermSet::new(
    "archive assign block bookmark clone confirm copy drop duplicate empty favorite favourite
    flag follow install join leave mark merge move rate resolve run save send set stop submit
    subscribe switch update upgrade watch",
);

/// Verbs that are also nouns or particles, as in `trash-can` and `del-mar`.
static HOMOGRAPHS: TermSet = TermSet::new("del remover restore trash vote voter wipe");

/// Words that make a phrase a sentence, such as "vote for change".
static CONNECTIVES: TermSet = TermSet::new(
    "a an and for from how in of on or the to vs what when why with your und wie et como y",
);

/// Objects that refer to the item at hand, and so belong to a button and not to a title.
static GENERIC_OBJECTS: TermSet = TermSet::new(
    "this all selected my me it now up down permanently item entry post page comment message note
    file image user account record row topic thread diesen diese dieses alle eintrag beitrag ce cet
    cette tout este esta todo questo questa dit deze",
);

/// A verb, with the words that stand beside it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Command {
    pub strength: Strength,
    /// The other words, without numbers.
    pub object: Vec<String>,
}

impl Command {
    /// The command that `phrase` consists of. Its verb may come first or last.
    pub fn parse(phrase: &str) -> Option<Self> {
        Self::parse_with(phrase, |object, _| {
            object.len() <= MAX_OBJECT_LENGTH && !has_connective(object)
        })
    }

    /// The same for a link's text, which may be a short sentence that starts with its verb.
    pub fn parse_text(text: &str) -> Option<Self> {
        Self::parse_with(text, |object, is_verb_first| {
            object.len() <= MAX_TEXT_OBJECT_LENGTH && (is_verb_first || !has_connective(object))
        })
    }

    /// `is_object` gets the words beside a verb, and whether they follow it.
    fn parse_with(phrase: &str, is_object: impl Fn(&[String], bool) -> bool) -> Option<Self> {
        let mut words = split_phrase(phrase);
        words.retain(|word| !is_integer(word));
        if words.len() > MAX_TERM_LENGTH + MAX_TEXT_OBJECT_LENGTH {
            return None;
        }
        let splits = (1..=words.len().min(MAX_TERM_LENGTH)).flat_map(|length| {
            let (leading, trailing) =
                (words.split_at(length), words.split_at(words.len() - length));
            [(leading.0, leading.1, true), (trailing.1, trailing.0, false)]
        });
        let commands = splits.filter_map(|(verb, object, is_verb_first)| {
            let verb = verb.concat();
            let strength = get_strength(&verb).filter(|_| is_object(object, is_verb_first))?;
            let is_title = HOMOGRAPHS.contains(&verb) && !is_generic(object);
            Some((if is_title { Strength::Weak } else { strength }, object))
        });
        let (strength, object) = commands.max_by_key(|&(strength, _)| strength)?;
        Some(Self { strength, object: object.into() })
    }

    /// Like [`parse`](Self::parse), and also finds a verb in one word such as `deletecomment`.
    pub fn parse_identifier(identifier: &str) -> Option<Self> {
        let parse_compound = || {
            let [word] = &split_phrase(identifier)[..] else { return None };
            let splits = (1..word.len().min(MAX_COMPOUND_LENGTH)).map(|index| word.split_at(index));
            let mut splits = splits.flat_map(|(head, tail)| [(head, tail), (tail, head)]);
            splits.find_map(|(verb, object)| {
                // A short remainder is an inflection, as in "deleted" or "removal".
                let is_compound = verb.len() >= 4 && object.len() >= 4;
                let strength = get_strength(verb).filter(|&strength| {
                    strength == Strength::Explicit || strength == Strength::Strong && is_compound
                })?;
                Some(Self { strength, object: vec![object.into()] })
            })
        };
        Self::parse(identifier).or_else(parse_compound)
    }

    /// Whether it reads like the label of a button: "Delete", "Delete this note".
    pub fn is_label(&self) -> bool {
        is_generic(&self.object)
    }
}

/// Whether `object` is empty or refers to the item at hand, as "this note" and "for this" do.
fn is_generic(object: &[String]) -> bool {
    let mut words = object.iter().filter(|word| !CONNECTIVES.contains(word));
    words.next().is_none_or(|word| GENERIC_OBJECTS.contains(word))
}

fn has_connective(object: &[String]) -> bool {
    object.iter().any(|word| CONNECTIVES.contains(word))
}

fn get_strength(term: &str) -> Option<Strength> {
    let sets = [
        (&EXPLICIT_TERMS, Strength::Explicit),
        (&STRONG_TERMS, Strength::Strong),
        (&WEAK_TERMS, Strength::Weak),
        (&AMBIGUOUS_TERMS, Strength::Ambiguous),
    ];
    sets.into_iter().find(|(terms, _)| terms.contains(term)).map(|(_, strength)| strength)
}
