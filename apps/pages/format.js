// Numbers and times for people to read.

const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const whole = (number) => Math.round(number).toLocaleString("en");
export const compact = (number) => compactFormat.format(number < 10 ? number.toFixed(1) : Math.round(number));
export const percent = (share) => `${Math.round(share * 100)}%`;

export function bytes(count) {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 3);
  return `${Number((count / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** A list that stays short: "a, b, c and 7 more". */
export const someOf = (names, most = 3) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${whole(names.length - most)} more` : "");

export function minutesAndSeconds(millis) {
  const seconds = Math.floor(millis / 1000);
  return [Math.floor(seconds / 60), seconds % 60].map((part) => String(part).padStart(2, "0")).join(":");
}

/** The text with its timestamps cut to milliseconds. */
export const toMillis = (text) => text.replace(/(:\d\d\.\d{3})\d+Z/g, "$1Z");
