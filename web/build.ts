// Builds the page into the directory that the binary embeds.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../internal/inspector/dist";
rmSync(outdir, { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: {
    app: "src/main.tsx",
    style: "src/styles/index.css",
    index: "src/index.html",
    icon: "src/icon.svg",
    sandbox: "src/apps/sandbox.ts",
    proxy: "src/apps/sandbox.html",
  },
  loader: { ".html": "copy", ".svg": "copy" },
  outdir,
  bundle: true,
  minify: true,
  lineLimit: 400,
  charset: "utf8",
  format: "esm",
  target: ["chrome126", "firefox135", "safari18.4"],
  legalComments: "none",
  banner: { js: "/* The licences of the bundled libraries are in licenses.txt. */" },
  metafile: true,
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const notices = [...packages].sort().map((dir) => {
  const { name, version, license } = JSON.parse(readFileSync(`${dir}/package.json`, "utf8"));
  const files = readdirSync(dir).filter((file) => /^licen[cs]e/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file`);
  const texts = files.sort().map((file) => readFileSync(`${dir}/${file}`, "utf8").replaceAll("\r\n", "\n").trim());
  return `${name} ${version} (${license})\n\n${texts.join("\n\n")}\n`;
});
writeFileSync(`${outdir}/licenses.txt`, notices.join(`\n${"=".repeat(79)}\n\n`));
