//! Reading a window, such as `Mon-Fri 22:00-02:00; Sat,Sun 00:00-24:00 Europe/London`.
//!
//! No error quotes the text, which may have come from a private file.

use super::{ALWAYS, DAY, DAYS, MINUTE, Period, Window, Zone};

const FORM: &str =
    "a window is days, a range of times and a zone, such as \"Sat,Sun 02:00-04:00 Europe/London\"";
const MOST_PERIODS: usize = 50;

impl Window {
    /// `None` for [`ALWAYS`].
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case(ALWAYS) {
            return Ok(None);
        }
        // No zone's name holds a colon.
        let minutes = text.rfind(':').ok_or(FORM)?;
        let end = text[minutes..].find(char::is_whitespace).map_or(text.len(), |length| minutes + length);
        let (periods, zone) = text.split_at(end);
        if periods.split(';').count() > MOST_PERIODS {
            return Err(format!("a window may have {MOST_PERIODS} periods at most"));
        }
        let periods = periods.split(';').map(period).collect::<Result<_, _>>()?;
        Ok(Some(Self { periods, zone: Zone::named(zone.trim())? }))
    }
}

fn period(text: &str) -> Result<Period, String> {
    let (days, times) = text.split_at(text.find(|c: char| c.is_ascii_digit()).ok_or(FORM)?);
    let (start, end) = times.split_once(['-', '–']).ok_or(FORM)?;
    if end.trim().contains(|c: char| c.is_whitespace() || c == ',') {
        return Err("periods have `;` between them, and one zone after the last".into());
    }
    let (Some(start @ ..DAY), Some(end)) = (time(start), time(end)) else {
        return Err("a time is hours and minutes from 00:00 to 23:59, and 24:00 can end a day".into());
    };
    if start == end {
        return Err("a period cannot end when it starts; a whole day is 00:00-24:00".into());
    }
    Ok(Period { days: week(days)?, seconds: start..if end < start { end + DAY } else { end } })
}

fn time(text: &str) -> Option<i64> {
    let (hours, minutes) = text.trim().split_once(':')?;
    let number =
        |digits: &str| digits.bytes().all(|it| it.is_ascii_digit()).then(|| digits.parse::<u8>().ok())?;
    let (hour, minute) = (i64::from(number(hours)?), i64::from(number(minutes)?));
    let seconds = (hour * 60 + minute) * MINUTE;
    (minutes.len() == 2 && minute < 60 && seconds <= DAY).then_some(seconds)
}

fn week(text: &str) -> Result<[bool; 7], String> {
    if text.trim().is_empty() {
        return Ok([true; 7]);
    }
    let mut days = [false; 7];
    for range in text.split(',') {
        let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        // Fri-Mon goes through the weekend.
        for day in first..=if last < first { last + 7 } else { last } {
            days[day % 7] = true;
        }
    }
    Ok(days)
}

fn day(text: &str) -> Result<usize, String> {
    let is_named = |name: &&str| [*name, &name[..3]].iter().any(|it| it.eq_ignore_ascii_case(text.trim()));
    let advice = "the days are Mon, Tue, Wed, Thu, Fri, Sat and Sun, as in Sat,Sun or Mon-Fri; leave them out for every day";
    DAYS.iter().position(is_named).ok_or_else(|| advice.into())
}
