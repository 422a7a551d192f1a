// What a tab keeps through a refresh. The browser's settings may forbid that; it then keeps nothing.

export function remember(key, text) {
  try {
    sessionStorage.setItem(key, text);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/** Null if there is none. */
export function recall(key) {
  try {
    return sessionStorage.getItem(key);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    return null;
  }
}
