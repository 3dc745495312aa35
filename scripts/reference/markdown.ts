export const code = (text: string): string => `\`${text}\``;

/** A Markdown table with its columns aligned, as the formatter leaves it. */
export function aligned(header: string[], body: string[][]): string {
  const rows = body.map((cells) => cells.map((cell) => cell.replaceAll('|', '\\|')));
  const widths = header.map((title, at) => Math.max(title.length, ...rows.map((cells) => cells[at]?.length ?? 0)));
  return [header, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(' | ')} |`)
    .join('\n');
}
