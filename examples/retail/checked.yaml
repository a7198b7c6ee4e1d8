# The tasks that were checked to be winnable from their goal, as README.md describes.
# The check and the notes are model-written.

# A note is added to a brief that leads to another database than the gold actions do,
# or to more than one. It says what the customer wants, and names no id.
notes:
  # The brief ends "Make sure to return BOTH orders", and the gold actions return neither.
  "10": If the refunds cannot go to those payment methods, you return nothing.
  # The same chair is in stock, but the policy forbids an exchange for it.
  "18": If the shop does not exchange an item for the very same one, that counts as not available.
  # No camera in stock has more zoom and the same resolution.
  "52": If no camera has both, the zoom matters most, and the resolution may change.
  # Two cameras fit, and the gold one is not in the old colour.
  "64": If several cameras fit, you want the cheapest, in any colour.
  # The brief asks for "the other card", and the gold actions use the one that paid.
  "98": By the other card you mean your Mastercard, for both exchanges.

# The start of a hash of each task's brief and gold actions. A task that has changed
# since counts as not checked, and gets no note.
sums: {
  "0": "23356a1a", "2": "b9d8f66b", "4": "121f2a38", "6": "409cacca", "8": "319cab51", "10": "5164bd6c",
  "12": "9136f632", "14": "43fbc968", "16": "ccff64b7", "18": "63416d9c", "20": "19161cfe", "22": "af72599c",
  "24": "aa18db93", "26": "2ba9d665", "28": "5aaec605", "30": "57633f17", "32": "fdd05844", "34": "9ce9dbc1",
  "36": "ee45a0d2", "38": "1b67c280", "40": "766c506e", "42": "53ee9ff2", "44": "a33b2177", "46": "d12c4555",
  "48": "6dc7104e", "50": "6aac3446", "52": "0ab32617", "54": "4cd4f409", "56": "5dcb164d", "58": "03bb4ee0",
  "60": "3a6ad47d", "62": "ce19ec01", "64": "fa0f71e6", "66": "176f5ba1", "68": "7c9a1076", "70": "4ffa8e76",
  "72": "26c0bc0d", "74": "9f4dc056", "76": "21faa1b8", "78": "e4c0481d", "80": "2c8a229b", "82": "7a92eb20",
  "84": "29a637d2", "86": "74ca29e8", "88": "b25b758a", "90": "85300596", "92": "89ef2426", "94": "804ccd8c",
  "96": "a453c33f", "98": "1e2fa443", "100": "e5ce9505", "102": "e1218abf", "104": "d6ebe0cd", "106": "e1c45761",
  "108": "31a00971", "110": "892c1440", "112": "34987108",
}
