// Fetching a sheet's words and picture. Those of the likely next row are fetched ahead.

import { get, getBlob } from "../api";
import type { RowPage, SheetText } from "../types";

const WIDTHS = { usual: 1400, zoomed: 2800 };
const AFTER_THE_ROW_ON_SCREEN = 400;

let ahead: { path: string; width: number; picture: Promise<Blob> } | null = null;
let lastWidth = WIDTHS.usual;

export function sheetPath(request: string | null, index: number): string {
  return `pages/requests/${request}/sheets/${index}`;
}

/** The width to ask for, if the sheet is so many pixels wide on screen. */
export function widthFor(pixels: number): number {
  return pixels > 1.2 * WIDTHS.usual ? WIDTHS.zoomed : WIDTHS.usual;
}

export function fetchText(path: string): Promise<SheetText> {
  return get<SheetText>(`${path}/words`);
}

export function fetchPicture(path: string, width: number): Promise<Blob> {
  const anew = () => getBlob(`${path}/picture?width=${width}`);
  const fetched = ahead;
  lastWidth = width;
  if (fetched?.path !== path || fetched.width < width) return anew();
  ahead = null;
  return fetched.picture.catch(anew);
}

/** Drawing a page is most of the time that a row takes to open. */
export function fetchAhead(number: number): void {
  const fetchIt = async () => {
    const page = await get<RowPage>(`pages/rows/${number}`);
    if (!page.sheets[0]?.picture) return;
    const path = sheetPath(page.row.request, 0);
    ahead = { path, width: lastWidth, picture: getBlob(`${path}/picture?width=${lastWidth}`) };
    await ahead.picture;
  };
  // If it fails, the row says why when it is opened.
  setTimeout(() => fetchIt().catch(() => {}), AFTER_THE_ROW_ON_SCREEN);
}
