// SVG stroke paths for a 16 × 16 viewBox.
const paths = {
  servers: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.01M5 11.25h.01",
  tools: "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z",
  resources: "M3.5 1.5h6l3 3v10h-9zM9 1.5V5h3.5M6 8.5h4M6 11h4",
  prompts: "M2 3h12v10H2zM4.5 6l2 2-2 2M8.5 10h3",
  chat: "M2 3h12v8.5H7.5L4.5 14v-2.5H2z",
  timeline: "M2 3.5h6M5 8h7M9 12.5h5",
  play: "M4.5 2.75v10.5L13 8z",
  stop: "M4 4h8v8H4z",
  close: "m4 4 8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  check: "m3 8.5 3.5 3.5L13 4.5",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  restart: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2v3.5H10",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.3 10.3 14 14",
  right: "m6 3.5 4.5 4.5L6 12.5",
  down: "m3.5 6 4.5 4.5L12.5 6",
  up: "m3.5 10 4.5-4.5L12.5 10",
  send: "M8 13.5v-11M3.5 7 8 2.5 12.5 7",
  sun: "M11 8a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM8 1v1M8 14v1M1 8h1M14 8h1M3 3l.8.8M12.2 12.2l.8.8M3 13l.8-.8M12.2 3.8 13 3",
  moon: "M13.5 9.5a5.8 5.8 0 0 1-7-7 5.8 5.8 0 1 0 7 7z",
  lock: "M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7",
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5h.01",
  clear: "M2.5 4h11M6 4V2h4v2M4 4l.5 10h7L12 4",
  bell: "M3 11.5h10L12 9.5V6a4 4 0 0 0-8 0v3.5zM6.5 14h3",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
