//! The town nearest to where a picture was taken, from GeoNames (<https://www.geonames.org>, CC BY 4.0).
//!
//! The table of towns is loaded only in the decoding child, so its memory comes back when that exits.

use std::{fmt, sync::LazyLock};

use reverse_geocoder::{Locations, Record, ReverseGeocoder};
use serde::{Deserialize, Serialize};

use super::{
    decoding::{self, DecoderError, Job},
    picture,
};
use crate::base::worker::Parts;

pub const CREDIT: &str = "place names are from GeoNames (geonames.org), under CC BY 4.0";

/// Each line is an ISO 3166 code, and the country's names with the usual one first.
const COUNTRIES: &str = include_str!("../../data/countries.txt");
/// A picture that was taken farther than this from any town, as at sea, gets no place.
const FARTHEST_KM: f64 = 100.0;
const KM_A_DEGREE: f64 = 111.2;
/// The table has only each town's centre, so a suburb is nearer than Paris to the Eiffel Tower. A town
/// that gives its name to its district is taken to reach this far.
const CITY_KM: f64 = 3.0;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Place {
    pub town: String,
    /// Such as a county. It and the region may be empty.
    pub district: String,
    pub region: String,
    /// Its ISO 3166 code.
    pub country: String,
}

#[derive(Deserialize, Serialize)]
pub struct PlaceJob;

/// `None` if the file does not say where it was taken, or no town is near.
pub async fn of_picture(original: &[u8]) -> Result<Option<Place>, DecoderError> {
    Ok(decoding::run(&PlaceJob, original).await?.0)
}

impl Job for PlaceJob {
    const NAME: &str = "place";
    type Output = Option<Place>;

    fn run(self, input: &[u8], _: &mut Parts) -> Option<Place> {
        static TOWNS: LazyLock<Locations> = LazyLock::new(Locations::from_memory);
        static GEOCODER: LazyLock<ReverseGeocoder> = LazyLock::new(|| ReverseGeocoder::new(&TOWNS));
        let (north, east) = picture::location(input)?;
        let km_east = KM_A_DEGREE * north.to_radians().cos();
        let is_city = |town: &Record| town.name == town.admin2;
        let distance = |town: &Record| {
            let to_centre = ((town.lon - east) * km_east).hypot((town.lat - north) * KM_A_DEGREE);
            to_centre - if is_city(town) { CITY_KM } else { 0.0 }
        };
        let steps = [-CITY_KM, 0.0, CITY_KM];
        let around = steps
            .into_iter()
            .flat_map(|up| steps.map(|right| (north + up / KM_A_DEGREE, east + right / km_east)));
        let nearest = |spot: (f64, f64)| Some(GEOCODER.search(spot)?.record);
        let cities = around.filter_map(nearest).filter(|town| is_city(town));
        let towns = cities.chain(nearest((north, east)));
        let town = towns.min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        (distance(town) <= FARTHEST_KM).then(|| Place {
            town: town.name.clone(),
            district: town.admin2.clone(),
            region: town.admin1.clone(),
            country: town.cc.clone(),
        })
    }
}

impl Place {
    /// The usual one comes first.
    pub fn country_names(&self) -> impl Iterator<Item = &str> {
        let mut lines = COUNTRIES.lines().filter_map(|line| line.split_once(' '));
        let names = lines.find(|(code, _)| *code == self.country);
        names.map_or(&*self.country, |(_, names)| names).split(", ")
    }
}

/// Such as "Camden Town, Greater London, England, United Kingdom".
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = vec![&*self.town, &*self.district, &*self.region];
        names.extend(self.country_names().next());
        names.retain(|name| !name.is_empty());
        names.dedup();
        formatter.write_str(&names.join(", "))
    }
}
