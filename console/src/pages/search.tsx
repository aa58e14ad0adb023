// A list's search box, filters and pager. They live in the address, so that Back and links work.

import { useEffect, useState } from "preact/hooks";
import { changed } from "../hooks";

export interface Filter {
  key: string;
  label: string;
  options: { value: string; label: string }[];
}

interface Props {
  page: string;
  query: URLSearchParams;
  searchKey?: string;
  placeholder: string;
  filters?: Filter[];
}

export function Search({ page, query, searchKey = "search", placeholder, filters = [] }: Props) {
  const sought = query.get(searchKey) ?? "";
  const [typed, setTyped] = useState(sought);
  useEffect(() => setTyped(sought), [sought]);
  const go = (values: Record<string, string>) => {
    const fromTheStart = { ...values, [searchKey]: typed.trim(), before: "", offset: "" };
    location.hash = `#/${page}?${changed(query, fromTheStart)}`;
  };
  const submit = (event: Event) => {
    event.preventDefault();
    go({});
  };
  return (
    <search>
      <form class="bar" onSubmit={submit}>
        <input
          type="search"
          aria-label={placeholder}
          placeholder={placeholder}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        {filters.map(({ key, label, options }) => (
          <select
            key={key}
            aria-label={label}
            value={query.get(key) ?? ""}
            onChange={(event) => go({ [key]: event.currentTarget.value })}
          >
            <option value="">any {label.toLowerCase()}</option>
            {options.map((option) => (
              <option key={option.value} value={option.value}>
                {option.label}
              </option>
            ))}
          </select>
        ))}
        <button type="submit">Search</button>
      </form>
    </search>
  );
}

export function Older({
  page,
  query,
  before,
}: {
  page: string;
  query: URLSearchParams;
  before: number | null;
}) {
  return (
    <p class="pager">
      {query.has("before") && <a href={`#/${page}?${changed(query, { before: "" })}`}>← Newest</a>}
      {before && <a href={`#/${page}?${changed(query, { before: String(before) })}`}>Older →</a>}
    </p>
  );
}
