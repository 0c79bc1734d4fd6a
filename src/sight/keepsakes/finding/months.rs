//! The names of the months in many languages, from the GNU C Library's locales.

use std::{collections::HashMap, sync::LazyLock};

use crate::base::words::{self, folding::spellings};

/// Each locale's lists of twelve: whole and short, and as they stand in a date and alone.
macro_rules! lists_of {
    ($($locale:ident)*) => {
        [$({
            use pure_rust_locales::$locale::LC_TIME::{AB_ALT_MON, ABMON, ALT_MON, MON};
            [Some(MON), Some(ABMON), ALT_MON, AB_ALT_MON]
        }),*]
    };
}

/// Shorter ones are too often other words.
const SHORTEST: usize = 3;

static MONTHS: LazyLock<HashMap<String, Vec<i8>>> = LazyLock::new(|| {
    let locales = lists_of!(
        af_ZA ar_EG ar_SY az_AZ be_BY bg_BG ca_ES cs_CZ cy_GB da_DK de_AT de_DE el_GR en_US es_ES
        et_EE fi_FI fil_PH fr_FR he_IL hr_HR hu_HU id_ID is_IS it_IT lt_LT lv_LV mk_MK ms_MY nb_NO
        nl_NL pl_PL pt_BR ro_RO ru_RU sk_SK sl_SI sq_AL sr_RS sv_SE sw_KE tr_TR uk_UA
    );
    let mut months = HashMap::<_, Vec<_>>::new();
    for list in locales.into_iter().flatten().flatten() {
        for (name, month) in list.iter().zip(1..) {
            // Catalan puts "de" before it, and other languages a full stop after it.
            let word = words::written(name).last().unwrap_or_default();
            let spellings = spellings(word).into_iter();
            for spelling in spellings.filter(|it| it.chars().count() >= SHORTEST) {
                let known = months.entry(spelling).or_default();
                if !known.contains(&month) {
                    known.push(month);
                }
            }
        }
    }
    months
});

/// The months that a word can name, from 1. "Listopad" is November in Poland and October in Croatia.
pub fn named(word: &str) -> &'static [i8] {
    let spelling = spellings(word).into_iter().next().unwrap_or_default();
    MONTHS.get(&spelling).map_or(&[], Vec::as_slice)
}
