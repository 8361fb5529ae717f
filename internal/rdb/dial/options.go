package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"reflect"
	"time"

	"github.com/gomodule/redigo/redis"
)

// dialSettings is the part of redigo's settings that this package reads.
type dialSettings struct {
	netDialer          *net.Dialer
	username, password string
	tlsConfig          *tls.Config
	usesTLS            bool
	hasDialFunc        bool
	writeTimeout       time.Duration
}

// readDialSettings applies options to a new value of redigo's unexported settings
// struct, which redigo has no API to read. It returns an error if a version of redigo
// declares that struct differently.
func readDialSettings(options []redis.DialOption) (dialSettings, error) {
	settingsType, err := getSettingsType()
	if err != nil {
		return dialSettings{}, err
	}
	settings := reflect.New(settingsType)
	netDialer, err := getFieldPointer[*net.Dialer](settings, "dialer")
	if err != nil {
		return dialSettings{}, err
	}
	*netDialer = &net.Dialer{KeepAlive: 5 * time.Minute} // redigo's default; some options write through this pointer
	for i := range options {
		apply := getExportedPointer(reflect.ValueOf(&options[i]).Elem().Field(0)).Elem()
		if apply.IsNil() {
			return dialSettings{}, errors.New("a dial option is the zero redis.DialOption")
		}
		apply.Call([]reflect.Value{settings})
	}
	result := dialSettings{netDialer: *netDialer}
	var dialFunc func(context.Context, string, string) (net.Conn, error)
	err = errors.Join(
		readField(settings, "username", &result.username),
		readField(settings, "password", &result.password),
		readField(settings, "tlsConfig", &result.tlsConfig),
		readField(settings, "useTLS", &result.usesTLS),
		readField(settings, "writeTimeout", &result.writeTimeout),
		readField(settings, "dialContext", &dialFunc),
	)
	result.hasDialFunc = dialFunc != nil
	return result, err
}

// getSettingsType returns T, given that redis.DialOption is struct{ func(*T) }.
func getSettingsType() (reflect.Type, error) {
	optionType := reflect.TypeFor[redis.DialOption]()
	if optionType.Kind() == reflect.Struct && optionType.NumField() == 1 {
		apply := optionType.Field(0).Type
		if apply.Kind() == reflect.Func && apply.NumIn() == 1 && apply.In(0).Kind() == reflect.Pointer && apply.In(0).Elem().Kind() == reflect.Struct {
			return apply.In(0).Elem(), nil
		}
	}
	return nil, errors.New("unsupported redigo version: DialOption does not wrap a function of a struct pointer")
}

func readField[T any](structPointer reflect.Value, name string, into *T) error {
	field, err := getFieldPointer[T](structPointer, name)
	if err == nil {
		*into = *field
	}
	return err
}

func getFieldPointer[T any](structPointer reflect.Value, name string) (*T, error) {
	field := structPointer.Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		return nil, fmt.Errorf("unsupported redigo version: its dial settings have no field %s of type %s", name, reflect.TypeFor[T]())
	}
	return getExportedPointer(field).Interface().(*T), nil
}

// getExportedPointer returns a pointer to an unexported field through which reflect allows access.
func getExportedPointer(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer())
}
