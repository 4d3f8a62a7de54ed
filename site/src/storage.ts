// Local storage, which a browser may refuse.

export function recall(key: string): string | null {
  try {
    return localStorage.getItem(`matrixlang.${key}`);
  } catch {
    return null;
  }
}

export function remember(key: string, value: string): void {
  try {
    localStorage.setItem(`matrixlang.${key}`, value);
  } catch {
    // The page works without it.
  }
}
