package group

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// A spanSet is a set of clusters whose texts are equal except for one span, which starts at the same offset in each
// and is followed by suffixLength bytes.
type spanSet struct {
	start, suffixLength int
	clusters            []*cluster
}

func (s *spanSet) getValue(c *cluster) string { return c.text[s.start : len(c.text)-s.suffixLength] }

// A spanIndex groups clusters by the text around a candidate parameter that is smaller than a token.
type spanIndex struct {
	byContext map[[3]uint64]*spanSet
	sets      []*spanSet
}

func (x *spanIndex) add(c *cluster, start, end int) {
	key := [3]uint64{c.scope(), xxhash.Sum64String(c.text[:start]), xxhash.Sum64String(c.text[end:])}
	set := x.byContext[key]
	if set == nil {
		if x.byContext == nil {
			x.byContext = map[[3]uint64]*spanSet{}
		}
		set = &spanSet{start: start, suffixLength: len(c.text) - end}
		x.byContext[key], x.sets = set, append(x.sets, set)
	}
	set.clusters = append(set.clusters, c)
}

// merge merges each set that isParameter accepts, largest first. A cluster takes part in one merge at most.
func (x *spanIndex) merge(isParameter func(*spanSet) bool) {
	slices.SortStableFunc(x.sets, func(a, b *spanSet) int { return cmp.Compare(len(b.clusters), len(a.clusters)) })
	isUsed := map[*cluster]bool{}
	for _, set := range x.sets {
		set.clusters = slices.DeleteFunc(set.clusters, func(c *cluster) bool { return c.merged || isUsed[c] })
		if len(set.clusters) < 2 || !isParameter(set) {
			continue
		}
		first := set.clusters[0]
		first.at, first.end, isUsed[first] = set.start, len(first.text)-set.suffixLength, true
		mergeVariants(set.clusters)
	}
}

// mergeRouteSlugs merges requests that differ in a slug, such as /products/red-shoes and /products/blue-hat.
func mergeRouteSlugs(clusters []*cluster) {
	var index spanIndex
	for _, c := range clusters {
		if c.patterns[0].kind != requestPattern {
			continue
		}
		parent := ""
		for start := strings.IndexByte(c.text, '/') + 1; start > 0 && c.text[start-1] == '/'; {
			length := strings.IndexAny(c.text[start:], "/ ")
			if length < 0 {
				break
			}
			segment := c.text[start : start+length]
			if isCollectionName(parent) && segment != "" && !isActionName(segment) {
				index.add(c, start, start+length)
			}
			parent, start = segment, start+length+1
		}
	}
	index.merge(func(set *spanSet) bool {
		slugCount := 0
		for _, c := range set.clusters {
			if strings.ContainsAny(set.getValue(c), "-_"+placeholderToken) {
				slugCount++
			}
		}
		return slugCount >= 2 && slugCount*2 >= len(set.clusters) || len(set.clusters) >= thresholdConstants
	})
}

// isCollectionName reports whether the segments below a path segment are usually items, and not endpoints.
func isCollectionName(segment string) bool {
	return len(segment) > 3 && strings.HasSuffix(segment, "s") && segment != "settings" ||
		ascii.IsAny([]byte(segment), "blog", "wiki", "product", "article", "post", "item", "category", "tag", "user",
			"profile", "author", "shop", "store", "page", "p", "u", "doc", "topic", "catalog")
}

// isActionName reports whether a path segment names an operation, such as reset-password or bulk_export.
func isActionName(segment string) bool {
	for word := range strings.FieldsFuncSeq(segment, func(r rune) bool { return r == '-' || r == '_' }) {
		if ascii.IsAny([]byte(word), "create", "update", "delete", "edit", "get", "list", "search", "export", "import",
			"reset", "cancel", "sync", "login", "logout", "upload", "download", "send", "verify", "add", "remove",
			"bulk", "batch", "refund", "confirm", "submit", "change", "checkout", "register", "status", "query") {
			return true
		}
	}
	return false
}

// surnames contains the most common Chinese surnames.
const surnames = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪" +
	"廖石金韦贾夏傅方邹熊白孟秦邱侯江尹薛闫雷龙黎史陶贺毛郝顾龚邵万钱严武戴莫孔汤欧诸司張劉陳楊黃趙吳孫"

// mergeChineseNames merges messages that differ in a personal name, which Chinese text does not delimit.
func mergeChineseNames(clusters []*cluster) {
	const maxNameLength, maxCandidatesPerMessage = 4, 4
	var index spanIndex
	for _, c := range clusters {
		candidateCount := 0
		for start, first := range c.text {
			if first < utf8.RuneSelf || !strings.ContainsRune(surnames, first) || startsWithCommonWord(c.text[start:]) {
				continue
			}
			end := start + utf8.RuneLen(first)
			for range maxNameLength - 1 {
				r, size := utf8.DecodeRuneInString(c.text[end:])
				if !unicode.Is(unicode.Han, r) {
					break
				}
				end += size
				index.add(c, start, end)
			}
			candidateCount++
			if candidateCount == maxCandidatesPerMessage {
				break
			}
		}
	}
	index.merge(func(set *spanSet) bool {
		first := set.clusters[0]
		before, after := first.text[:set.start], first.text[len(first.text)-set.suffixLength:]
		containsEvent := slices.ContainsFunc(set.clusters, func(c *cluster) bool {
			return isEventWord(set.getValue(c))
		})
		return !containsEvent && countWords(before)+countWords(after) >= 2 &&
			(endsWithUserKey(before) || len(set.clusters) >= thresholdPlausible || strings.HasPrefix(after, "的"))
	})
}

// startsWithCommonWord recognises the technical terms whose first character is also a surname.
func startsWithCommonWord(text string) bool {
	for word := range strings.FieldsSeq("余额 金额 金融 任务 任何 方法 方式 方案 程序 高级 高速 白名单 周期 许可 范围 钱包 严重 黄金 龙头") {
		if strings.HasPrefix(text, word) {
			return true
		}
	}
	return false
}
