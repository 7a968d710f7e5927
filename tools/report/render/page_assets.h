#pragma once

#include <string_view>

namespace spillway::report {

/// A tone's class sets `color`, and shapes paint with it, so one figure serves light, dark and paper.
inline constexpr std::string_view kStyleSheet = R"css(
:root{color-scheme:light dark;--page:#f4f5f7;--card:#fff;--ink:#1b2330;--muted:#5d6878;--rule:#e2e6ec;
--good:#16794c;--notice:#b26200;--warning:#b0269e;--bad:#c81e3a;
--execution:#3670d9;--storage:#12958b;--user:#8b62d0;--native:#b8734a;--reserved:#8792a3}
@media screen and (prefers-color-scheme:dark){:root{--page:#10141b;--card:#191f29;--ink:#e4e9f1;--muted:#98a4b6;
--rule:#2b3442;--good:#4cc38a;--notice:#f0b43c;--warning:#ee82e0;--bad:#ff6b7f;
--execution:#6b9cf5;--storage:#3cc4b7;--user:#ab8bec;--native:#d9a07b;--reserved:#76839a}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:15px/1.5 system-ui,"Segoe UI",Roboto,Helvetica,sans-serif;
-webkit-print-color-adjust:exact;print-color-adjust:exact}
main{max-width:1180px;margin:0 auto;padding:32px 20px}
h1{margin:2px 0;font-size:27px;line-height:1.25;letter-spacing:-.01em}
h2{margin:0 0 12px;font-size:17px}
h1,p,li{overflow-wrap:anywhere}
p,ul,pre,figure,.scroll{margin:12px 0}
ul{padding-left:20px}li+li{margin-top:5px}
header p{margin:0}
.brand{color:var(--execution);font-size:12px;font-weight:700;letter-spacing:.14em;text-transform:uppercase}
section{margin:16px 0;padding:18px 22px;background:var(--card);border:1px solid var(--rule);border-radius:10px}
section>:first-child{margin-top:0}section>:last-child{margin-bottom:0}
.lead{display:flex;gap:16px;align-items:baseline;margin:20px 0 16px;padding:16px 20px;background:var(--card);
border:1px solid var(--rule);border-left:5px solid;border-radius:10px;font-size:17px}
.lead b{white-space:nowrap;letter-spacing:.05em}.lead span{color:var(--ink);overflow-wrap:anywhere}
.lead small{display:block;margin-top:6px;color:var(--muted);font-size:14px}.lead small:empty{display:none}
.scroll{overflow-x:auto}
table{width:100%;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:6px 10px;text-align:left;vertical-align:baseline;white-space:pre}
th{color:var(--muted);font-size:12.5px;font-weight:600}
thead+tbody,tbody+tbody{border-top:1px solid var(--rule)}
th:first-child,td:first-child{padding-left:0}th:last-child,td:last-child{padding-right:0}
.right{text-align:right}.long,.prose{min-width:190px;white-space:normal;overflow-wrap:anywhere}
.long:not(.prose){min-width:150px;max-width:340px}
.sortable td+td.left{white-space:normal}.sortable td+td.long{min-width:110px}
th button::after{content:"\a0\2195"}
.sortable th{white-space:normal}th button{all:unset;cursor:pointer}th button:focus-visible{outline:auto}
th[aria-sort]{color:var(--ink)}[aria-sort=ascending] button::after{content:"\a0\2191"}
[aria-sort=descending] button::after{content:"\a0\2193"}
.filter{display:flex;flex-wrap:wrap;gap:6px 12px;align-items:baseline;color:var(--muted);font-size:13px}
.filter input,.filter button{padding:5px 10px;font:inherit;color:var(--ink);background:var(--page);
border:1px solid var(--rule);border-radius:6px}
td summary{margin:0;color:inherit}tbody:not(:has(>tr>td>details[open]))>.more,tbody[hidden]{display:none!important}
.more>td{white-space:normal}.more>td>div{contain:inline-size;margin-bottom:8px;padding:2px 14px;
border-left:3px solid var(--execution)}.more h2{margin:0;font-size:14px}
.more table{width:auto}.more section{margin:10px 0;padding:0;border:0}.more :is(p,ul,pre,.scroll){margin:4px 0}
pre{padding:12px 14px;background:var(--page);border-radius:8px;font-size:13px;overflow-x:auto}
svg{display:block;width:100%;min-width:720px;height:auto;font-size:12px}
svg text{fill:currentColor}
.solid{fill:currentColor}.tint{fill:currentColor;fill-opacity:.18}
.framed{fill:currentColor;fill-opacity:.14;stroke:currentColor}
.thin,.thick,.dashed,.faint{fill:none;stroke:currentColor}.thick{stroke-width:2}
.dashed{stroke-width:1.5;stroke-dasharray:5 4}.faint{stroke-opacity:.2}
summary{margin-top:8px;color:var(--muted);cursor:pointer}
figure .scroll{margin:0}
figcaption,.legend,footer{color:var(--muted);font-size:13px}
.legend{display:flex;flex-wrap:wrap;gap:2px 18px;margin:8px 0 4px}
.legend i{display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:3px;background:currentColor}
.plain,.strong{color:var(--ink)}.strong{font-weight:600}.muted{color:var(--muted)}
.good{color:var(--good)}.notice{color:var(--notice)}.warning{color:var(--warning)}.bad{color:var(--bad)}
.execution{color:var(--execution)}.storage{color:var(--storage)}.user{color:var(--user)}
.native{color:var(--native)}.reserved{color:var(--reserved)}
@media (max-width:1200px){.sortable td,th{white-space:normal}.long:not(.prose){min-width:110px}}
@media screen and (max-width:720px){th,td{padding:6px}main{padding:16px 10px}section{padding:14px}.lead{display:block}
.lead b{display:block}.prose{min-width:150px}
.cards:not(.sortable)>thead{display:none}td.right{white-space:normal}
.cards,.cards>*{display:block}.cards>*>tr{display:flex;flex-wrap:wrap;gap:2px 16px;padding:6px 0}
.cards>*>tr>*{min-width:0;padding:0;text-align:left;white-space:normal}
.cards>tbody>tr>:is(:first-child,.prose){width:100%}.cards>tbody>tr>:empty{display:none}
.cards>tbody>tr>td+td::before{content:attr(data-label);display:block;color:var(--muted);font-size:11px}}
@media print{.filter:not(.active),.filter button{display:none}:root{--page:#fff}body{font-size:12px}main{max-width:none;padding:0}svg{min-width:0}
.lead{font-size:15px}figcaption,.legend,table,th{font-size:10px}th,td{padding:4px 6px}.prose{min-width:110px}
section{padding:12px 0;border-width:1px 0 0;border-radius:0}figure,tr:not(.more),.lead{break-inside:avoid}
h2{break-after:avoid}.scroll{overflow:visible}pre{white-space:pre-wrap}}
)css";

/// Adds sorting and a filter to each sortable table. It sorts by what the cells show, so figures are read with their
/// units, and those that are not known come last.
inline constexpr std::string_view kTableScript = R"js(
const units = {KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40, PiB: 2 ** 50, ms: 0.001, m: 60, h: 3600};
const byText = new Intl.Collator("en", {numeric: true}).compare;
function figure(text) {
  const found = /([-+]?\d[\d.]*(?:e[-+]\d+)?) ?([a-z]*)(?: (\d\d)([ms]))?/i.exec(text.replace(/[,\p{Sc}]/gu, ""));
  if (!found) return {same: 0, "under a month": 0, "from none": Number.MAX_VALUE}[text] ?? NaN;
  const value = found[1] * (units[found[2]] ?? 1) + (found[3] ?? 0) * (units[found[4]] ?? 1);
  return text.endsWith(" over") ? -value : value;
}
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
for (const table of document.querySelectorAll("table.sortable")) {
  const rows = [...table.tBodies].map(body => ({body, cells: [...body.rows[0].cells].map(cell => cell.textContent)}));
  const heads = [...table.tHead.rows[0].cells];
  heads.forEach((head, column) => {
    head.replaceChildren(make("button", {textContent: head.textContent}));
    head.onclick = () => {
      const numeric = head.classList.contains("right");
      const down = head.ariaSort ? head.ariaSort == "ascending" : numeric;
      for (const other of heads) other.removeAttribute("aria-sort");
      head.ariaSort = down ? "descending" : "ascending";
      for (const row of rows) row.key = numeric ? figure(row.cells[column]) : 0;
      rows.sort((a, b) => isNaN(a.key) - isNaN(b.key) ||
          (down ? -1 : 1) * (a.key - b.key || byText(a.cells[column], b.cells[column])));
      table.append(...rows.map(row => row.body));
    };
  });
  const openers = table.querySelectorAll(":scope > tbody > tr > td > details");
  if (rows.length < 6 && openers.length == 0) continue;
  const bar = make("div", {className: "filter"}), count = make("span", {role: "status"});
  const box = make("input", {type: "search", placeholder: "Filter", ariaLabel: "Filter the rows"});
  box.oninput = () => {
    const words = box.value.toLowerCase().split(" ");
    for (const {body, cells} of rows) body.hidden = !words.every(word => cells.join(" ").toLowerCase().includes(word));
    count.textContent = box.value && `${rows.filter(row => !row.body.hidden).length} of ${rows.length} rows`;
    bar.classList.toggle("active", box.value != "");
  };
  const all = make("button", {textContent: "Open all", hidden: openers.length == 0, onclick() {
    const open = all.textContent == "Open all";
    for (const opener of openers) opener.open = open;
    all.textContent = open ? "Close all" : "Open all";
  }});
  bar.append(box, all, count);
  table.parentNode.before(bar);
}
)js";

/// The page lets no other script run. After a change to the script, the browser's console gives the new value.
inline constexpr std::string_view kScriptHash = "sha256-U4ameqeA8bEbyzDLq0Qwi/Cka2V96zMYyLC0JRzPi48=";

}  // namespace spillway::report
