// The buttons that change the size of the graph.
import { byId, setText } from "../dom.js";

const sizes = [0.4, 0.55, 0.7, 0.85, 1, 1.25, 1.5, 2];
const usual = sizes.indexOf(1);

/** `redraw` is called after each change. */
export function offerZoom(redraw) {
  let step = usual;
  const zoomTo = (next) => {
    step = next;
    byId("graph").style.setProperty("--zoom", sizes[step]);
    setText(byId("zoom-reset"), `${Math.round(100 * sizes[step])}%`);
    byId("zoom-out").disabled = step === 0;
    byId("zoom-in").disabled = step === sizes.length - 1;
    redraw();
  };
  byId("zoom-out").onclick = () => zoomTo(step - 1);
  byId("zoom-in").onclick = () => zoomTo(step + 1);
  byId("zoom-reset").onclick = () => zoomTo(usual);
}
