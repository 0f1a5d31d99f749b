package model_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

func TestValidateNameAcceptsTaskNamesAndTitles(t *testing.T) {
	for _, name := range []string{
		"a", "send-invoice", "email:deliver", "Job_2", "shop.tasks.send_mail", "celery.backend_cleanup", "__main__.add",
		"sentry.tasks.store.save_event", "awx.main.tasks.system.awx_periodic_scheduler", "Mailers::DigestJob",
		"openedx.core.djangoapps.content.course_overviews.tasks.async_course_overview_update", "report.v1.2",
		"每日对账", "订单超时30分钟取消", "二〇二七年报", "日次バッチ", "ユーザー・データ同期", "𠮷野家_売上集計", "일일_정산",
		"Ежедневная_сверка_платежей_с_банком_и_отправка_отчёта_в_бухгалтерию", "दैनिक_मिलान", "रिपोर्ट_२०२७",
		"กระทบยอดรายวัน", "تسوية_يومية", "דו״ח_יומי", "größe", "đối_soát", "col·lecció",
		strings.Repeat("a", model.MaxNameLength), strings.Repeat("𠮷", model.MaxNameLength),
	} {
		if err := model.ValidateName("function", name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestValidateNameReportsCause(t *testing.T) {
	for expected, names := range map[string][]string{
		"is empty":             {""},
		"must start with":      {".", "..", ".a", "-a", ":a"},
		"ends with a dot":      {"a."},
		"two dots":             {"a..b"},
		"between words":        {"a b", "a\n", "a\u00A0b", "每日\u3000对账"},
		"invisible":            {"a\u200Bb", "\uFEFFa", "a\u202Eb", "a\u00ADb", "a\u3164", "葛\U000E0100", "a\uFE0F", "a\x00"},
		"must follow a letter": {"\u0301a", "a.\u0301"},
		"not UTF-8":            {"\xc3\xbf\xc8\xd5"},
		"digits of any script": {"*", "a.>", "a/b", "a%2Eb", "~a", "@a", "#a", "a,b", "对账（每日）", "a🚀"},
		"than 100 characters":  {strings.Repeat("a", 101), strings.Repeat("账", 101)},
		`write it as "café"`:   {"cafe\u0301"},
	} {
		for _, name := range names {
			err := model.ValidateName("function", name)
			if !errors.Is(err, model.Invalid) || !strings.Contains(err.Error(), expected) {
				t.Errorf("%+q: actual %v, expected %q", name, err, expected)
			}
		}
	}
}

func TestValidateIdentifierAcceptsOnlyASCIITokens(t *testing.T) {
	for name, expected := range map[string]bool{
		"a": true, "team-a:b_2": true, "": false, "a.b": false, "_a": false, "größe": false, strings.Repeat("a", 101): false,
	} {
		if err := model.ValidateIdentifier("group", name); (err == nil) != expected {
			t.Errorf("%q: actual %v", name, err)
		}
	}
}

func TestValidNamesRoundTripThroughSubjectsAndPatterns(t *testing.T) {
	word := rapid.StringOfN(rapid.RuneFrom([]rune("_a1é"), unicode.Han, unicode.Cyrillic, unicode.Devanagari), 1, 5, -1)
	proptest.Check(t, func(t *rapid.T) {
		name := model.NormalizeName(strings.Join(rapid.SliceOfN(word, 1, 4).Draw(t, "words"), "."))
		if model.ValidateName("function", name) != nil {
			t.Skip()
		}
		token := model.EncodeSubjectName(name)
		if decoded, err := url.PathUnescape(token); decoded != name || err != nil || strings.ContainsAny(token, ". *>") {
			t.Fatalf("%q has the token %q", name, token)
		}
		if !strings.Contains(name, ".") && token != name {
			t.Fatalf("%q has no dot, but has the token %q", name, token)
		}
		for _, spelling := range []string{name, token, url.PathEscape(name), norm.NFD.String(name)} {
			if kind, decoded, state := model.SplitPattern("task." + spelling + ".*"); kind+state != "task*" || decoded != name {
				t.Fatalf("%+q was split into %q, %+q and %q", spelling, kind, decoded, state)
			}
		}
	})
}

func TestParseFunctionPatternsLimitsTotalSize(t *testing.T) {
	parsePatterns := func(count int) error {
		_, err := model.ParseFunctionPatterns(strings.Repeat(strings.Repeat("账", 100)+",", count), model.Roles{model.RoleWorker})
		return err
	}
	if atLimitErr, overLimitErr := parsePatterns(13), parsePatterns(14); atLimitErr != nil || overLimitErr == nil ||
		!strings.Contains(overLimitErr.Error(), "3900") {
		t.Fatalf("error for 3,900 bytes: %v; error for 4,200 bytes: %v", atLimitErr, overLimitErr)
	}
}
