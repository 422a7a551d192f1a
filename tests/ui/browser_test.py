"""Uses the live view in headless Chromium. The argument is the path of the `cep` program."""

import json
import os
import pathlib
import re
import signal
import subprocess
import sys
import tempfile
import unittest

import webdriver
from webdriver import ARROW_LEFT, ENTER, ESCAPE, TAB, eventually

SKIPPED = 77
SOCCER = pathlib.Path(__file__).resolve().parents[2] / "config" / "soccer"
MARKUP = "<img src=x onerror=alert(1)>&amp;</td><script>alert(2)</script>"
LAPTOP, PHONE = (1280, 800), (360, 740)

NOTES = f"""
[sources.notes]
type = "file"
path = "-"
format = "csv"
header = false
columns = ["ts BIGINT", '"<b>note</b>" VARCHAR']
time = "ts:ps"

[queries.kept]
sql = "SELECT * FROM notes WHERE ts > 0 -- {MARKUP}"

[sinks."{MARKUP}"]
type = "file"
input = "kept"
path = "out.csv"

[threads.reading]
actors = ["notes", "notes.*"]

[threads."{MARKUP}"]
actors = ["kept", "{MARKUP}"]
"""


def sample(sid, millis, x, y, speed=0, acceleration=0):
    """At milliseconds after the shipped match's kick-off, moving along y at metres a second."""
    ts = 10753295594424116 + millis * 10**9
    return f"{sid},{ts},{x},{y},0,{speed * 10**6},{acceleration * 10**6},0,10000,0,0,0,0\n"


def rules(count):
    """A topology of many queries, whose names differ only at their ends."""
    names = [f"alert_for_suspicious_payment_pattern_{n}" for n in range(count)]
    text = NOTES[: NOTES.index("[queries")]
    for n, name in enumerate(names):
        text += f'[queries.{name}]\nsql = "SELECT ts FROM notes WHERE ts % {n + 1000} = 7"\n'
    return text + f'[sinks.out]\ntype = "file"\npath = "out.csv"\ninput = {json.dumps(names)}\n'


def scripted_match():
    """Player 1 stands at the centre and player 2 near a goal; at 64 s, player 1 shoots."""
    rows = []
    for millis in range(0, 65_001, 100):
        rows += [sample(sid, millis, 26241, 0, 2) for sid in (13, 14)]
        rows += [sample(sid, millis, 10000, 30000) for sid in (61, 62)]
        flight = max(millis - 64_000, 0)
        speed, jolt = (30, 600 * (flight == 0)) if millis >= 64_000 else (0, 0)
        rows.append(sample(4, millis, 26241, 500 + 30 * flight, speed, jolt))
    return "".join(rows)


class LiveView(unittest.TestCase):
    program = None
    browser = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        self.options = {
            "cwd": self.folder,
            "env": {**os.environ, "CEP_RUNTIME_DIR": str(self.folder / "runs")},
            "text": True,
        }
        self.browser.open("about:blank")
        self.browser.errors()
        self.browser.emulate(*LAPTOP)

    def start(self, *arguments, command=("run",), first_input=""):
        pipe = subprocess.PIPE
        command = [self.program, *command, "--ui", *map(str, arguments)]
        self.run_ = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, **self.options)
        self.addCleanup(self.run_.__exit__, None, None, None)
        self.addCleanup(self.run_.kill)
        self.feed(first_input)
        while "warning: " in (said := self.run_.stderr.readline()) or said.startswith(" "):
            pass
        self.assertRegex(said, "^the live view is at ")
        return said.split()[-1]

    def feed(self, text):
        self.run_.stdin.write(text)
        self.run_.stdin.flush()

    def reload(self, topology):
        (self.folder / "notes.toml").write_text(topology)
        subprocess.run([self.program, "reload"], capture_output=True, check=False, **self.options)

    def pixel(self, canvas, across, down, shift=0):
        """At shares of the canvas's width and height, and some pixels further down."""
        return self.browser.value(
            "((canvas, across, down, shift) => [...canvas.getContext('2d').getImageData("
            "canvas.width * across, canvas.height * down + shift, 1, 1).data])("
            "document.getElementById(arguments[0]), ...[...arguments].slice(1))",
            *(canvas, across, down, shift),
        )

    def assert_fits_and_made_no_markup(self):
        browser = self.browser
        for size in (PHONE, LAPTOP):
            browser.emulate(*size)
            page = "document.documentElement"
            eventually(lambda: browser.value(f"{page}.scrollWidth <= {page}.clientWidth"), "a fit")
        self.assertEqual(browser.value("document.querySelectorAll('img, script').length"), 2)
        self.assertEqual(browser.errors(), [])

    def test_the_pitch_from_a_late_start_to_the_end(self):
        browser = self.browser
        match = (SOCCER / "match.toml").read_text()
        match = match.replace("id = 1,", f"id = 1, name = {json.dumps(MARKUP)},")
        match = match.replace("[teams.A]", f"[teams.A]\nname = {json.dumps(MARKUP)}")
        (self.folder / "match.toml").write_text(match)
        settings = ["sources.reader.path=-", "sources.reader.speed=1000x"]
        settings += ["sinks.results.path=out.jsonl", "defaults.soccer.match=match.toml"]
        flags = ["--local-nodes", *(f"--set={each}" for each in settings)]
        address = self.start(SOCCER / "two-hosts.toml", *flags)
        self.feed(scripted_match() + sample(13, 65_100, 26241, 0, 2))

        browser.open(address)
        browser.await_text("#clock", "01:05")
        self.assertNotIn("token", browser.value("location.href"))
        browser.refresh()
        browser.await_text("#holder", f"{MARKUP} has the ball")
        browser.await_text(".team.side-0", f"{MARKUP}100% possession")
        browser.await_text("#shots", "01:04108 km/h")
        browser.await_text('[data-player="1"]', f"1{MARKUP}130 m00:011")
        self.assertEqual(self.pixel("figures", 0.5, 0.5, 8), [0x21, 0x66, 0xDD, 255])
        self.assertGreater(self.pixel("figures", 0.5, 0.5, 18)[3], 0, "the holder's halo")

        browser.click('[data-player="2"] button')
        browser.await_text("#heat-scale", "65.0 s in a cell, whole game")
        self.assertGreater(min(self.pixel("ground", 0.89, 0.23)[:2]), 220, "his cell is bright")
        browser.click("#windows [value=all]")
        for _ in range(4):
            browser.press(ARROW_LEFT)
        browser.await_text("#heat-scale", "60.0 s in a cell, last 1 min")
        browser.await_text('[data-player="1"]', "120 m")

        browser.press(" ")
        browser.await_text("#state", "Paused")
        browser.click('#speed [value="8"]')
        browser.click("#pause")
        browser.await_text("#state", "Live")
        browser.refresh()
        eventually(lambda: browser.value("document.getElementById('speed').value") == "8", "8x")
        browser.await_text("#clock", "01:05")
        self.assert_fits_and_made_no_markup()

        self.run_.stdin.close()
        browser.await_text("#notice", "The run has ended.reader: 3256 rows read, 0 late")
        self.assertEqual(self.run_.wait(), 0)
        browser.click('#heat-grid [value="64x100"]')
        browser.click('#heat-player [value="1"]')
        browser.await_text("#heat-scale", "65.1 s in a cell")
        browser.click('nav [href="#topology"]')
        browser.await_text(".host:last-child .box", "tracker ×16")
        self.assertEqual(browser.texts(".host h2"), ["This host", "Node second"])

    def test_the_topology_through_reloads_until_the_run_is_lost(self):
        browser = self.browser
        (self.folder / "notes.toml").write_text(NOTES)
        browser.open(self.start("notes.toml"))
        browser.await_text(".thread:last-child .box", MARKUP)
        self.assertEqual(browser.texts("nav a"), ["Topology"])
        self.assertEqual(browser.texts("#replay"), [])
        self.assertEqual(browser.texts(".thread h3 b"), ["Thread reading", f"Thread {MARKUP}"])

        focused = "document.activeElement.title.startsWith('kept')"
        eventually(lambda: browser.press(TAB) or browser.value(focused), "the query's box")
        browser.press(ENTER)
        browser.await_text("#settings", f"SELECT * FROM notes WHERE ts > 0 -- {MARKUP}")
        # The number is odd and above 2^53, and the text needs every rule of CSV.
        note = f'{MARKUP}, "é"\nnext'
        row = '9007199254740993,"' + note.replace('"', '""') + '"\n'
        eventually(lambda: self.feed(row) or browser.texts("#rows td"), "a tapped row")
        self.assertEqual(browser.texts("#rows th"), ["ts", "<b>note</b>"])
        self.assertEqual(browser.texts("#rows td")[:2], ["9007199254740993", note])

        self.reload(NOTES.replace("SELECT *", "SELECT nothing"))
        browser.await_text("#reload-state", "was refused")
        browser.await_text("#reload", MARKUP)
        self.reload(NOTES.replace("SELECT *", "SELECT ts + 1 AS next").replace("out.csv", "2.csv"))
        browser.await_text("#reload-state", "took effect")
        browser.await_text("#settings", "SELECT ts + 1 AS next")
        after = ["9007199254740994"]
        eventually(lambda: self.feed(row) or browser.texts("#rows td")[:1] == after, "a new row")
        self.assert_fits_and_made_no_markup()
        browser.press(ESCAPE)
        self.assertEqual(browser.texts("#detail"), [])
        self.assertTrue(browser.value(focused))

        self.run_.send_signal(signal.SIGSTOP)
        browser.await_text("#state", "No connection")
        self.run_.send_signal(signal.SIGCONT)
        browser.await_text("#state", "Live")
        self.run_.kill()
        browser.await_text("#notice", "The run does not answer")
        self.assertIn(MARKUP, browser.texts(".box b"))

    def start_match(self, *settings, topology="pipeline.toml", flags=()):
        settings = ["sources.reader.path=-", "sinks.results.path=out.jsonl", *settings]
        return self.start(SOCCER / topology, *flags, *(f"--set={each}" for each in settings))

    def rows(self, selector):
        return self.browser.value(
            "[...document.querySelectorAll(arguments[0])]"
            ".map((row) => [...row.children].map((cell) => cell.textContent))",
            selector,
        )

    def is_on_screen(self, selector):
        return self.browser.value(
            "(({ top, bottom }) => top >= 0 && bottom <= innerHeight)("
            "document.querySelector(arguments[0]).getBoundingClientRect())",
            selector,
        )

    def assert_page_equals_report(self, simulate_flags, analyse_flags):
        """Seed 4 has a goal by team A after 89 seconds, and is simulated for 100."""
        browser = self.browser
        command = [self.program, "soccer", "simulate", "--minutes=1.67", "--seed=4", "--out=-"]
        rows = subprocess.check_output(command + simulate_flags, **self.options)
        flags = ["-", "--report=report.html", *analyse_flags]
        browser.open(self.start(*flags, command=["soccer", "analyse"], first_input=rows[:9000]))
        browser.await_text("#shot-count", "None so far")
        self.feed(rows[9000:])
        self.run_.stdin.close()
        browser.await_text("#state", "Ended")
        self.assertEqual(self.run_.wait(), 0)
        browser.await_text("#score", "1–0")
        teams = self.rows(".team")
        players = {name: rest for name, _, *rest in self.rows("#players tbody tr")}
        shots = browser.texts("#shots li")
        count = browser.texts("#shot-count")
        browser.await_text("#clock", "01:40")
        self.assertEqual(browser.errors(), [])

        browser.open((self.folder / "report.html").as_uri())
        self.assertEqual(browser.texts("#score"), [f"{teams[0][0]} 1–0 {teams[1][0]}"])
        browser.await_text("header p", "to 1:40 on the match clock")
        browser.emulate(320, 640)
        self.assertTrue(browser.value("document.documentElement.scrollWidth <= innerWidth"))
        totals = {what: (home, away) for home, what, away in self.rows("#teams tr")}
        self.assertEqual(count, [str(sum(map(int, totals["Shots"])))])
        for side, (_, share, xg, passes) in enumerate(teams):
            self.assertEqual(float(share.split("%")[0]), float(totals["Possession"][side][:-1]))
            self.assertEqual(xg, totals["Expected goals"][side] + " xG")
            self.assertEqual(passes, totals["Passes completed"][side] + " passes")
        reported = [
            f"{player.split()[1]}{clock:0>5}{kmh} km/h{xg} xG{outcome}"
            for clock, _, player, kmh, xg, outcome in self.rows("#shots tbody tr")
        ]
        self.assertEqual(shots, reported[::-1])
        metres = {row[0]: row[2] for row in self.rows(".load tbody tr")}
        self.assertEqual(len(players), 16)
        for name, passes, _, on_ball in self.rows(".passes tbody tr"):
            distance, possession, _, completed = players[name.split()[1] + name]
            self.assertEqual(distance, metres[name] + " m")
            self.assertEqual(possession, f"{on_ball:0>5}")
            self.assertEqual(completed, passes.replace(" of ", "/"))
        self.assertIn("Score: {} 1, {} 0".format(*(t[0] for t in teams)), self.run_.stdout.read())

    def test_the_page_equals_the_report_for_sensors(self):
        self.assert_page_equals_report([], [f"--metadata={SOCCER / 'match.toml'}"])

    def test_the_page_equals_the_report_for_optical_tracking(self):
        self.assert_page_equals_report(["--optical=0.05"], ["--pitch=67.9x52.5"])

    def test_both_teams_have_their_shirt_numbers(self):
        rows = "frame,ball_x,ball_y,home_7_x,home_7_y,away_7_x,away_7_y,away_23_x,away_23_y\n"
        rows += "".join(f"{n},0.5,0.0,0.0,0.0,20.0,5.0,30.0,9.0\n" for n in range(75))
        self.browser.open(self.start("-", command=["soccer", "analyse"], first_input=rows))
        self.browser.await_text("#holder", "home_7 has the ball")
        self.assertEqual(self.browser.texts("#players .badge"), ["7", "7", "23"])
        self.assertEqual(self.pixel("figures", 0.5, 0.5, 6), [0x21, 0x66, 0xDD, 255])

    def test_half_time_and_a_stop_by_a_signal(self):
        browser = self.browser
        browser.open(self.start_match())
        for millis in range(1_802_000, 1_804_000, 20):
            self.feed(sample(13, millis, 26241, 0, 2) + sample(4, millis, 26241, 300, 0, 600))
            if millis == 1_803_000:
                browser.await_text("#holder", "Player 1 has the ball")
                browser.await_text("#period", "First half")
        browser.await_text("#period", "Half time")
        self.assertEqual(browser.texts("#holder"), [])
        self.assertEqual(browser.texts("#shot-count"), ["None so far"])
        self.run_.send_signal(signal.SIGINT)
        browser.await_text("#state", "Stopped")
        browser.await_text("#notice", "stopped by a signal")
        self.assertEqual(browser.texts("#shot-count"), ["None"])

    def start_node(self, port):
        command = [self.program, "node", "--cert=certs/second.pem", f"--listen={port}"]
        node = subprocess.Popen(command, stderr=subprocess.PIPE, **self.options)
        self.addCleanup(node.__exit__, None, None, None)
        self.addCleanup(node.kill)
        return node, re.search(r"listens on 127.0.0.1:(\d+)", node.stderr.readline())[1]

    def test_a_run_that_waits_for_a_lost_node_says_so(self):
        browser = self.browser
        subprocess.run([self.program, "certs", "second"], capture_output=True, check=True, **self.options)
        node, port = self.start_node(0)
        settings = [f"nodes.second.address=127.0.0.1:{port}", "cluster.cert=certs/coordinator.pem"]
        browser.open(self.start_match(*settings, "checkpoints.dir=state", topology="two-hosts.toml"))
        browser.await_text("#state", "Live")
        colour = "getComputedStyle(document.getElementById('state')).color"
        live = browser.value(colour)
        node.kill()
        node.wait()
        browser.await_text("#state", "Waiting")
        browser.await_text("#notice", "lost the node 'second'")
        self.assertNotEqual(browser.value(colour), live)
        self.start_node(port)
        browser.await_text("#state", "Live")

    def test_choosing_on_a_phone_and_with_the_keyboard(self):
        browser = self.browser
        browser.emulate(320, 640)
        browser.open(self.start_match("sources.reader.speed=1000x"))
        self.feed(scripted_match() + sample(13, 65_100, 26241, 0, 2))
        browser.await_text("#shots", "108 km/h")
        gap = (
            "document.getElementById('pause').getBoundingClientRect().left - "
            "document.querySelector('nav a:last-child').getBoundingClientRect().right"
        )
        self.assertGreaterEqual(browser.value(gap), 0)
        self.assertEqual(browser.value("document.documentElement.scrollWidth <= innerWidth"), True)
        for choice in ("#shots button", '[data-player="16"] button'):
            browser.value("document.querySelector(arguments[0]).scrollIntoView({ block: 'center' })", choice)
            self.assertFalse(self.is_on_screen("#field"))
            browser.click(choice)
            self.assertTrue(self.is_on_screen("#field"))

        chosen = '#players [aria-pressed="true"]'
        browser.press(" ")
        browser.await_text("#state", "Paused")
        self.assertEqual(browser.texts(chosen), ["16Player 16"])
        browser.emulate(*LAPTOP)
        browser.refresh()
        browser.await_text(chosen, "Player 16")
        browser.click('#windows [value="1m"]')
        self.assertEqual(browser.texts("#players .spans th"), ["last 1 min", "whole game"])
        browser.await_text(".team.side-0", "100% possession, last 1 min")

    def test_a_replay_counts_what_it_has_played_and_not_what_was_read_ahead(self):
        browser = self.browser
        # Twenty rows a second for 1,000 seconds, which are all read at once.
        lines = (f"{n * 5 * 10**10},note\n" for n in range(20_000))
        (self.folder / "notes.csv").write_text("".join(lines))
        (self.folder / "kept.sql").write_text("SELECT ts FROM notes WHERE ts >= 0")
        topology = NOTES.replace('path = "-"', 'path = "notes.csv"\nspeed = "1x"')
        topology = re.sub("sql = .*", 'file = "kept.sql"', topology)
        (self.folder / "notes.toml").write_text(topology)
        browser.open(self.start("notes.toml"))
        rate = '.box[title^="notes.replay"] span'
        eventually(lambda: browser.texts(rate)[:1] not in ([], ["0/s"]), "the replay's rate")
        progress = "document.getElementById('progress').value"
        self.assertLess(eventually(lambda: browser.value(progress), "some progress"), 0.2)

        for box in ("notes", "notes.order"):
            browser.click(f'.box[title="{box}"]')
            self.assertEqual(browser.value("document.getElementById('stream').value"), "notes")
            browser.press(ESCAPE)
        (self.folder / "kept.sql").write_text("SELECT ts FROM notes WHERE ts >= 1")
        browser.refresh()
        browser.click('.box[title^="kept"]')
        browser.await_text("#settings", "SELECT ts FROM notes WHERE ts >= 0")

        self.reload(topology)
        browser.await_text("#settings", "SELECT ts FROM notes WHERE ts >= 1")
        browser.await_text("#reload", "switched after row")
        (row,) = re.findall(r"switched after row (\d+)", browser.texts("#reload")[0])
        self.assertLess(int(row), 4000)
        self.assertLess(browser.value(progress), 0.2)

    def test_many_queries_can_be_told_apart_searched_and_zoomed(self):
        browser = self.browser
        (self.folder / "notes.toml").write_text(rules(1000))
        browser.open(self.start("notes.toml"))
        browser.await_text(".more", "more: search for them")
        self.assertLess(len(browser.texts(".box")), 400)
        is_cut = "[...document.querySelectorAll('.box b')].some((b) => b.scrollWidth > b.clientWidth)"
        self.assertFalse(browser.value(is_cut))

        browser.click("#search")
        for key in "% 1987":
            browser.press(key)
        found = eventually(lambda: len(browser.texts(".box")) < 20 and browser.texts(".found b"), "few")
        self.assertEqual({name.split(".")[0] for name in found}, {"alert_for_suspicious_payment_pattern_987"})
        self.assertIn("notes", browser.texts(".box b"))
        height = "document.querySelector('.box').offsetHeight"
        usual = browser.value(height)
        browser.click("#zoom-out")
        self.assertLess(browser.value(height), usual)

    def test_the_report_of_a_reload_puts_first_what_needs_a_look(self):
        browser = self.browser
        (self.folder / "notes.toml").write_text(rules(40))
        browser.open(self.start("notes.toml"))
        browser.await_text(".box", "notes")
        self.reload(rules(40).replace("1039 = 7", "1039 = 8") + '[queries.idle]\nsql = "SELECT ts FROM notes"')
        browser.await_text("#reload-state", "took effect")
        warning, changed, kept, _ = browser.texts("#reload > *")
        self.assertRegex(warning, "warning: .*'idle'")
        self.assertRegex(changed, "^changed: alert_for_suspicious_payment_pattern_39")
        self.assertRegex(kept, r"^kept: \d+ stages")

        self.reload(rules(40).replace("1039 = 7", "1039 = 7" + " AND ts > 0" * 4 + " AND tz > 0"))
        browser.await_text("#reload-state", "was refused")
        code, caret, *_ = browser.texts("#reload pre")[0].split("\n")
        self.assertEqual(code[caret.index("^") :][:2], "tz")
        wrapping = "getComputedStyle(document.querySelector('#reload pre')).whiteSpace"
        self.assertEqual(browser.value(wrapping), "pre")

    def test_an_address_without_its_token_shows_nothing(self):
        (self.folder / "notes.toml").write_text(NOTES)
        address = self.start("notes.toml")
        self.browser.open(address.split("#")[0])
        self.browser.await_text("#notice", "Open the whole address")
        self.assertEqual(self.browser.texts("section"), [])
        self.browser.open(address)
        self.browser.await_text(".box", "notes")


if __name__ == "__main__":
    if not webdriver.is_installed():
        print("skipped: it needs chromium and chromedriver")
        sys.exit(SKIPPED)
    LiveView.program = os.path.abspath(sys.argv.pop(1))
    with webdriver.Browser() as LiveView.browser:
        unittest.main()
