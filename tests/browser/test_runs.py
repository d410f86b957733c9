"""Runs continue across user interaction, and interrupted runs are reported."""

from playwright.sync_api import expect

from tests.support.waiting import has_process_exited, wait_until

CONVERGENCE_CHART = ".st-key-live_convergence .riskswarm-chart"
COUNT_POINTS_JS = "chart => (chart.data ?? []).reduce((sum, trace) => sum + trace.x.length, 0)"


def wait_for_more_points(page):
    point_count = page.locator(CONVERGENCE_CHART).evaluate(COUNT_POINTS_JS)
    page.wait_for_function(
        f"({COUNT_POINTS_JS})(document.querySelector('{CONVERGENCE_CHART}')) > {point_count}"
    )


def zoom_in(page):
    start = page.locator(CONVERGENCE_CHART).evaluate("chart => chart.layout.xaxis.range[0]")
    box = page.locator(f"{CONVERGENCE_CHART} .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 0.2 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.8 * box["height"], steps=4)
    page.mouse.up()
    page.wait_for_function(
        f"document.querySelector('{CONVERGENCE_CHART}').layout.xaxis.range[0] > {start}"
    )


def test_run_continues_across_interaction_and_reload_while_others_queue(server, app, open_browser):
    page, queued_app = app.page, open_browser(server)
    queued_app.open_example()
    queued_app.select_option("(classifier)", "Logistic")
    app.open_example()
    app.start_long_run()
    wait_for_more_points(page)

    zoom_in(page)
    chart = page.locator(CONVERGENCE_CHART).element_handle()
    zoomed = chart.evaluate("chart => chart.layout.xaxis.range")
    app.select_option("(tuner)", "Particle swarm")
    wait_for_more_points(page)
    assert chart.evaluate("chart => chart.isConnected")  # A remounted chart would flicker.
    assert chart.evaluate("chart => chart.layout.xaxis.range") == zoomed

    app.navigate_to("Home")
    page.get_by_role("link", name="Training is under way").click()
    wait_for_more_points(page)
    page.reload()
    wait_for_more_points(page)
    expect(page.get_by_text("left")).to_be_visible()

    model_count = len(server.list_saved_models())
    queued_app.start_training()
    expect(queued_app.page.get_by_text("number 1 in the queue")).to_be_visible()
    queued_app.page.context.close()
    app.click_button("Cancel")
    expect(page.get_by_text("The run was cancelled")).to_be_visible()
    wait_until(lambda: len(server.list_saved_models()) == model_count + 1)


def test_killed_worker_or_server_is_reported_and_preserves_saved_model(
    start_server, open_browser, unused_port
):
    port = unused_port()
    server = start_server(port=port)
    app = open_browser(server)
    app.train_example("Logistic")
    [model_path] = server.list_saved_models()
    content = model_path.read_bytes()
    app.navigate_to("Results")
    previous_subtitle = app.page.locator(".st-key-lead").inner_text()

    app.navigate_to("Train")
    app.start_long_run()
    wait_for_more_points(app.page)
    [worker] = server.process.children()
    worker.kill()
    expect(app.page.get_by_role("alert").filter(has_text="stopped")).to_be_visible()
    app.navigate_to("Results")
    assert app.page.locator(".st-key-lead").inner_text() == previous_subtitle

    app.navigate_to("Train")
    app.start_training()
    expect(app.page.get_by_role("button", name="Cancel")).to_be_visible()
    workers = server.process.children(recursive=True)
    server.process.kill()
    server.process.wait()
    wait_until(lambda: all(map(has_process_exited, workers)))
    start_server(port=port)
    app.open_path("library")
    expect(app.page.get_by_text("did not finish because RiskSwarm was stopped")).to_be_visible()
    expect(app.page.get_by_role("button", name="Rename")).to_have_count(1)
    assert model_path.read_bytes() == content


def test_table_persists_on_reload_after_cookies_are_cleared(server, app):
    app.open_path("train")
    app.page.reload()
    app.page.context.clear_cookies()  # As when the browser is closed.
    app.page.goto(server.launch_url)
    app.open_path("train")
    app.click_button("Use the heart disease example")
    expect(app.page.get_by_text("303 patients")).to_be_visible()
    app.page.reload()
    expect(app.page.get_by_text("303 patients")).to_be_visible()
