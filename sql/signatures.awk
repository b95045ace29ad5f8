# Expands signatures.txt, which describes its own format.
# usage: awk -f signatures.awk signatures.txt [SCRIPT]    the script, with its @ lines filled in
#        awk -f signatures.awk -v c=h|c signatures.txt    the C header, or the definitions

BEGIN {
    split("text TEXTOID text[] TEXTARRAYOID int INT4OID int[] INT4ARRAYOID bigint INT8OID " \
          "float8 FLOAT8OID numeric NUMERICOID boolean BOOLOID anycompatible ANYOID \"any\" ANYOID", pairs)
    for (i = 1; i in pairs; i += 2) type_oid[pairs[i]] = pairs[i + 1]
}

function fail(message) {
    print "signatures.txt: " message >"/dev/stderr"
    failed = 1
    exit 1
}

function sql_name(argument) { sub(/.*\./, "", argument); return argument }
function c_name(argument) { sub(/\./, "_", argument); return argument "_parameter" }
function joined(left, separator, right) { return left == "" ? right : left separator right }

# The line's words from `first` on, with each list replaced by its arguments.
function arguments_from(first,    i, all) {
    for (i = first; i <= NF; i++) all = joined(all, " ", $i in lists ? lists[$i] : $i)
    return all
}

# Sets `argument`, `type` and `preset` from a word such as top_k=20.
function read_word(word) {
    argument = type = preset = word
    sub(/[:=].*/, "", argument)
    if (!(argument in types)) fail("no argument is named " argument)
    type = sub(/^[^:]*:/, "", type) ? type : types[argument]
    sub(/=.*/, "", type)
    preset = sub(/^[^=]*=/, "", preset) ? preset : presets[argument]
}

# A list of arguments as SQL declares them, as SQL's types alone, or as C pointers.
function written(words, form, separator,    each, count, i, one, all) {
    count = split(words, each)
    for (i = 1; i <= count; i++) {
        read_word(each[i])
        if (form == "types") one = type
        else if (form == "pointers") one = "&" c_name(argument)
        else one = sql_name(argument) " " type (preset == "required" ? "" : " DEFAULT " preset)
        all = joined(all, separator, one)
    }
    return all
}

function all_arguments(name) { return parts[name, "takes"] " " parts[name, "gains"] }

function declare(name,    options) {
    options = (name, "options") in parts ? parts[name, "options"] : "COST 10000 SUPPORT mine_planner_support"
    print "CREATE FUNCTION " name "(\n    " written(all_arguments(name), "declarations", ",\n    ") ")"
    print "RETURNS TABLE (" parts[name, "returns"] ")"
    print "AS 'MODULE_PATHNAME', 'pg_mine_" name "'"
    print "LANGUAGE c STABLE PARALLEL UNSAFE ROWS " rows[name] " " options ";"
    print "COMMENT ON FUNCTION " name "(" written(all_arguments(name), "types", ", ") ")"
    print "IS '" parts[name, "comment"] "';\n"
}

NR == FNR && (/^#/ || NF == 0) { next }

NR == FNR && $1 == "argument" {
    if (!($3 in type_oid)) fail("unknown type " $3)
    arguments[++argument_count] = $2
    types[$2] = $3
    presets[$2] = $4
    fields = "\"" sql_name($2) "\", " type_oid[$3]
    if ($4 ~ /^[0-9]/) fields = fields ", .fallback = " $4
    for (i = 5; i < NF && $i != "choices"; i += 2) fields = fields ", ." $i " = " $(i + 1)
    if ($i == "choices") {
        fields = fields ", .choices = (const char *const[]){"
        while (++i <= NF) fields = fields "\"" $i "\", "
        fields = fields "NULL}"
    }
    c_fields[$2] = fields
    next
}

NR == FNR && $1 == "list" { lists[$2] = arguments_from(3); next }

NR == FNR && $1 ~ /^(new_)?function$/ {
    functions[++function_count] = $2
    rows[$2] = $3
    is_new[$2] = $1 == "new_function"
    next
}

NR == FNR {
    key = functions[function_count] SUBSEP $1
    if ($1 !~ /^(takes|gains|returns|comment|options)$/) fail("cannot read line " FNR)
    if ($1 == "takes" || $1 == "gains") $0 = arguments_from(2)
    else sub(/^ *[a-z]+ +/, "")
    earlier = key in parts ? parts[key] : ""
    parts[key] = joined(earlier, " ", $0)
    next
}

/^-- @(new_)?functions$/ {
    for (i = 1; i <= function_count; i++)
        if ($2 == "@functions" || is_new[functions[i]]) declare(functions[i])
    next
}

/^ *-- @gains$/ {
    for (i = 1; i <= function_count; i++)
        if ((functions[i], "gains") in parts)
            print "            ('" functions[i] "', $gains$" \
                written(parts[functions[i], "gains"], "declarations", ", ") "$gains$),"
    next
}

{ print }

END {
    if (failed || !c) exit failed
    print "/* Made from sql/signatures.txt. */"
    print c == "h" ? "#pragma once" : "#include \"pg/call/arguments.h\""
    for (i = 1; i <= argument_count; i++)
        if (c == "h") print "extern const Parameter " c_name(arguments[i]) ";"
        else print "const Parameter " c_name(arguments[i]) " = {" c_fields[arguments[i]] "};"
    for (i = 1; i <= function_count; i++)
        if (c == "h") print "extern const Parameter *const " functions[i] "_parameters[];"
        else print "const Parameter *const " functions[i] "_parameters[] = {" \
            written(all_arguments(functions[i]), "pointers", ", ") ", NULL};"
}
