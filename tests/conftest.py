"""Ends every run with one plain line of totals."""


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    print(f"{count('passed')} passed, {count('failed', 'error')} failed, "
          f"{count('skipped')} skipped")
